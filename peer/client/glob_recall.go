package client

import (
	"context"
	"iter"
	"math"
	"math/bits"
	"path"
	"slices"
	"strings"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

const (
	// manyStats of the names in one directory make it worth trying to list it.
	manyStats = 32
	// entriesPerStat is about how much of a listing comes in the time of one Stat.
	entriesPerStat = 64
)

// recall is the Lister of one search. The choices of a pattern come through the same directories again and again, and
// with it they cost a few calls for each name that exists, and not for each choice.
type recall struct {
	tree  Lister
	stats map[string]recalledStat
	dirs  map[string]*recalledDir
}

type recalledStat struct {
	info files.Info
	err  error
}

type recalledDir struct {
	stats, lists uint
	entries      []files.Info // in order, and nil unless it has them all
}

func newRecall(tree Lister) *recall {
	return &recall{tree, map[string]recalledStat{}, map[string]*recalledDir{}}
}

func (r *recall) dir(at string) *recalledDir {
	if r.dirs[at] == nil {
		r.dirs[at] = new(recalledDir)
	}
	return r.dirs[at]
}

func (r *recall) Stat(ctx context.Context, at string) (files.Info, error) {
	if known, ok := r.stats[at]; ok {
		return known.info, known.err
	}
	dir := r.dir(path.Dir(at))
	// The directory may be huge, so a try is given up once it has cost as much as the calls so far.
	if dir.stats++; dir.entries == nil && dir.stats >= manyStats && bits.OnesCount(dir.stats) == 1 {
		dir.entries = r.listUpTo(ctx, path.Dir(at), int(dir.stats)*entriesPerStat)
	}
	_, listed := slices.BinarySearchFunc(dir.entries, files.Info{Name: path.Base(at)}, byName)
	if dir.entries != nil && !listed && at != "/" {
		return files.Info{}, errs.NotFound
	}
	info, err := r.tree.Stat(ctx, at) // which may differ from an entry, as for a link
	r.stats[at] = recalledStat{info, err}
	return info, err
}

func byName(a, b files.Info) int { return strings.Compare(a.Name, b.Name) }

// listUpTo returns nil for a directory that has more entries, or cannot be listed. Stat may still be allowed there.
func (r *recall) listUpTo(ctx context.Context, dir string, most int) []files.Info {
	entries := []files.Info{}
	for info, err := range r.tree.List(ctx, dir) {
		if entries = append(entries, info); err != nil || len(entries) > most {
			return nil
		}
	}
	slices.SortStableFunc(entries, byName)
	return entries
}

// List keeps only a listing that is asked for twice, as most patterns ask for each once.
func (r *recall) List(ctx context.Context, at string) iter.Seq2[files.Info, error] {
	dir := r.dir(at)
	if dir.lists++; dir.entries == nil && dir.lists == 2 {
		dir.entries = r.listUpTo(ctx, at, math.MaxInt)
	}
	if dir.entries == nil {
		return r.tree.List(ctx, at)
	}
	return func(yield func(files.Info, error) bool) {
		for _, info := range dir.entries {
			if !yield(info, nil) {
				return
			}
		}
	}
}
