package workload

import (
	"cmp"
	"fmt"
	"path"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/simulate/report"
)

func sightOf(info files.Info) (seen sight) {
	if seen.value = (value{tree: anyTree}); !info.IsDir {
		seen.value = value{file: true, size: int(info.Content.Size())}
	}
	if info.Mode != 0o644 && info.Mode != 0o755 {
		seen.mode = info.Mode
	}
	if !info.IsDir && info.Layout.Replication != block.DefaultLayout.Replication {
		seen.replication = info.Layout.Replication
	}
	return seen
}

// inspect returns what is at a name. With an error in reading a file's bytes, it returns the rest all the same.
func (v visit) inspect(name string) (seen sight, unread, err error) {
	info, err := v.Stat(v.ctx, name)
	if errs.KindOf(err) == errs.NotFound {
		return sight{}, nil, nil
	}
	if seen = sightOf(info); err == nil && !info.IsDir {
		hash := xxhash.New()
		if unread = v.Get(v.ctx, info, hash); unread == nil {
			seen.hash = hash.Sum64()
		}
	}
	return seen, unread, err
}

// look does without the bytes of a file that is deleted before they can be read.
func (v visit) look(name string) (sight, error) {
	seen, _, err := v.inspect(name)
	return seen, err
}

func (v visit) list(dir string) ([]sight, error) {
	seen := make([]sight, namesPerDir)
	for info, err := range v.List(v.ctx, dir) {
		if err != nil {
			return nil, err
		}
		if i, err := strconv.Atoi(info.Name); err == nil && i >= 0 && i < namesPerDir {
			seen[i] = sightOf(info)
		} else {
			v.recorder.Violate(report.History, fmt.Errorf("%s holds %q, which nobody made", dir, info.Name))
		}
	}
	return seen, nil
}

// lookFinally reads all of what a name holds, and so can tell one tree from another.
func (v visit) lookFinally(name string) (sight, error) {
	seen, unread, err := v.inspect(name)
	if err != nil || !seen.isTree() {
		return seen, cmp.Or(err, v.unlessLost(name, unread))
	}
	count := 0
	err = v.walk(name, func(file string, info files.Info) error {
		seen.tree, _ = strconv.Atoi(path.Base(path.Dir(file))) // a name that is no number fails the history
		count++
		return v.verifyFinally(file, info, content(count))
	})
	if err == nil && count != treeFiles {
		v.recorder.Violate(report.Files, fmt.Errorf("the tree %s has %d of its %d files", name, count, treeFiles))
	}
	return seen, err
}

// walk visits the files at or under a path.
func (v visit) walk(name string, each func(string, files.Info) error) error {
	info, err := v.Stat(v.ctx, name)
	if err != nil {
		return err
	}
	return v.Walk(v.ctx, client.Match{Path: name, Info: info}, func(found client.Match) error {
		if found.IsDir {
			return nil
		}
		return each(found.Path, found.Info)
	})
}
