package plan

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/starling/starling/jobs/internal/input"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
)

func scatter(random *rand.Rand, workers []task.Worker, count int, maxSize int64) (files []input.File) {
	for i := range count {
		file := input.File{Path: fmt.Sprint(i), Entry: storage.Entry{Size: maxSize/2 + random.Int64N(maxSize/2)}}
		for left := file.Size; left > 0; left -= 64 << 20 {
			extent := storage.Extent{Length: min(left, 64<<20)}
			for _, w := range random.Perm(len(workers))[:3] {
				extent.Holders = append(extent.Holders, workers[w].ID)
			}
			file.Extents = append(file.Extents, extent)
		}
		files = append(files, file)
	}
	return files
}

func holds(worker task.WorkerID, file input.File, split task.Split) bool {
	var offset int64
	for _, extent := range file.Extents {
		if offset < split.Offset+split.Length && offset+extent.Length > split.Offset && !slices.Contains(extent.Holders, worker) {
			return false
		}
		offset += extent.Length
	}
	return true
}

func TestPackIsLocalEvenAndComplete(t *testing.T) {
	var workers []task.Worker
	for i := range 8 {
		workers = append(workers, task.Worker{ID: task.WorkerID(fmt.Sprint("w", i)), Slots: 2})
	}
	for _, shape := range []struct {
		files   int
		maxSize int64
	}{{3, 2 << 30}, {1, 100 << 30}, {10_000, 8 << 10}, {300, 20 << 20}} {
		files := scatter(rand.New(rand.NewPCG(1, 1)), workers, shape.files, shape.maxSize)
		byPath := map[string]input.File{}
		for _, file := range files {
			byPath[file.Path] = file
		}
		splits, load := map[string][]task.Split{}, map[task.WorkerID]int64{}
		var total int64
		maps := pack(files, workers)
		for _, m := range maps {
			load[m.Holders[0]] += m.Bytes()
			total += m.Bytes()
			for _, split := range m.Splits {
				splits[split.Path] = append(splits[split.Path], split)
				if slices.ContainsFunc(m.Holders, func(w task.WorkerID) bool { return !holds(w, byPath[split.Path], split) }) {
					t.Fatalf("%+v: not all of %v hold %+v", shape, m.Holders, split)
				}
			}
		}
		for worker, bytes := range load {
			if bytes > total/8*11/10 {
				t.Errorf("%+v: %s has %d of %d bytes", shape, worker, bytes, total)
			}
		}
		if limit := 16 * (1 + int(total/maxTask/16) + 1); len(maps) > limit || len(maps) < 16 {
			t.Errorf("%+v: %d tasks", shape, len(maps))
		}
		for _, file := range files {
			var next int64
			for _, split := range slices.SortedFunc(slices.Values(splits[file.Path]), func(a, b task.Split) int { return cmp.Compare(a.Offset, b.Offset) }) {
				if split.Offset != next || split.Length <= 0 {
					t.Fatalf("%+v: after %d comes %+v", shape, next, split)
				}
				next += split.Length
			}
			if next != file.Size {
				t.Fatalf("%+v: file %s is covered to %d of %d", shape, file.Path, next, file.Size)
			}
		}
	}
}
