package benchmark_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/rig"
)

var smallFiles = flag.Int("small-files", 5000, "number of Transfer's files of 4 KiB")

const (
	smallSize = 4 << 10
	// getsAtOnce hides the time that each call takes to come back.
	getsAtOnce = 16
)

// carrier copies a local directory of files to a new one in the cluster, and back to a new local one.
type carrier struct{ put, get func(from, to string) }

// BenchmarkTransfer copies one large file, and many small ones, to three peers and back, with the commands and with
// the Go client. It reports the median seconds of each.
func BenchmarkTransfer(b *testing.B) {
	peers := rig.Start(b, rig.Build(b), 3, "--delete-grace", "0s")
	carriers := map[string]carrier{
		"cli": {func(from, to string) { peers.Run("fs", "put", from, to) }, func(from, to string) { peers.Run("fs", "get", from, to) }},
		"go":  {func(from, to string) { putAll(b, peers.Client, from, to) }, func(from, to string) { getAll(b, peers.Client, from, to) }},
	}
	loads := map[string]string{"large": writeNoise(b, 1, *mebibytes<<20), "small": writeNoise(b, *smallFiles, smallSize)}
	back, taken := filepath.Join(b.TempDir(), "back"), map[string][]float64{}
	timed := func(unit string, work func()) {
		settle(b, peers)
		syscall.Sync() // or the disk would still be busy with the step before
		taken[unit] = append(taken[unit], seconds(work))
	}
	for b.Loop() {
		for load, source := range loads {
			want := digestsIn(b, source)
			for range rounds {
				for name, c := range carriers {
					timed(load+"-put-"+name+"-s", func() { c.put(source, "/copy") })
					timed(load+"-get-"+name+"-s", func() { c.get("/copy", back) })
					if !maps.Equal(digestsIn(b, back), want) {
						b.Fatalf("the %s load came back changed through %s", load, name)
					}
					ringtest.Must(b, errors.Join(os.RemoveAll(back), peers.Client.Remove(b.Context(), "/copy", true)))
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, unit := range slices.Sorted(maps.Keys(taken)) {
		b.Logf("%s: %.2f", unit, taken[unit])
		b.ReportMetric(median(taken[unit]), unit)
	}
}

// writeNoise returns a new directory of files.
func writeNoise(b *testing.B, count int, size int64) string {
	dir, random := b.TempDir(), rand.NewChaCha8([32]byte{seed})
	for i := range count {
		ringtest.Must(b, writeFile(filepath.Join(dir, fmt.Sprintf("%06d", i)), func(w io.Writer) error {
			_, err := io.CopyN(w, random, size)
			return err
		}))
	}
	return dir
}

func writeFile(name string, write func(io.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func digestsIn(b *testing.B, dir string) map[string]uint64 {
	entries, err := os.ReadDir(dir)
	ringtest.Must(b, err)
	digests := map[string]uint64{}
	for _, entry := range entries {
		digests[entry.Name()] = digestOf(b, filepath.Join(dir, entry.Name()))
	}
	return digests
}

// putAll does as a program should: small files go in batches, and a large one streams.
func putAll(b *testing.B, cluster *client.Client, from, to string) {
	ringtest.Must(b, cluster.Mkdir(b.Context(), to))
	entries, err := os.ReadDir(from)
	ringtest.Must(b, err)
	puts, ctx := errgroup.WithContext(b.Context())
	puts.SetLimit(batchesAtOnce)
	for run := range slices.Chunk(entries, runLength) {
		puts.Go(func() error { return putRun(ctx, cluster, os.DirFS(from), run, to) })
	}
	ringtest.Must(b, puts.Wait())
}

func putRun(ctx context.Context, cluster *client.Client, from fs.FS, run []fs.DirEntry, to string) error {
	if len(run) == 1 {
		file, err := from.Open(run[0].Name())
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = cluster.Put(ctx, path.Join(to, run[0].Name()), file, files.Options{})
		return err
	}
	var batch []files.SmallFile
	for _, entry := range run {
		data, err := fs.ReadFile(from, entry.Name())
		if err != nil {
			return err
		}
		batch = append(batch, files.SmallFile{Name: entry.Name(), Data: data})
	}
	refusals, _, err := cluster.PutBatch(ctx, to, batch, files.Options{})
	return errors.Join(append(refusals, err)...)
}

func getAll(b *testing.B, cluster *client.Client, from, to string) {
	ringtest.Must(b, os.Mkdir(to, 0o700))
	gets, ctx := errgroup.WithContext(b.Context())
	gets.SetLimit(getsAtOnce)
	for info, err := range cluster.List(ctx, from) {
		gets.Go(func() error {
			if err != nil {
				return err
			}
			return writeFile(filepath.Join(to, info.Name), func(w io.Writer) error { return cluster.Get(ctx, info, w) })
		})
	}
	ringtest.Must(b, gets.Wait())
}
