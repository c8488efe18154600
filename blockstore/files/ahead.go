package files

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/starling/starling/ring/ledger"
)

// maxHints is a few MiB of them.
const maxHints = 8192

// hintPatience is how long hints may hold a path up. One may lead to a shard that is down, and that the path no longer needs.
const hintPatience = time.Second

// hint is where an entry last led. It only says which keys to read together, and nothing is taken on its word.
type hint struct {
	dir     DirID
	version ledger.Version
}

type hints = lru.Cache[ledger.Key, hint]

func newHints() *hints {
	cache, _ := lru.New[ledger.Key, hint](maxHints) // fails only for a size that is not positive
	return cache
}

func (f *Files) remember(s slot) {
	if s.Dir != 0 {
		f.hints.Add(s.key(), hint{s.Dir, s.version})
	} else {
		f.hints.Remove(s.key())
	}
}

// route is the names of a path, and the slots of its first few.
type route struct {
	trail
	ahead []slot
}

// lookAhead reads the root, and all at once as much of some paths as the hints lead to.
//
// A slot is kept only if each entry above it still has its hint's version. Those entries were then unchanged from
// before the reads began, so the result is one that reading them in turn could have had.
func (f *Files) lookAhead(ctx context.Context, routes []route) (top slot, err error) {
	keys, expected := []ledger.Key{rootKey}, make([][]hint, len(routes))
	for i, r := range routes {
		for next, known := (hint{dir: root}), true; known && len(expected[i]) < len(r.rest); {
			key := next.dir.entries().Key(r.rest[len(expected[i])])
			next, known = f.hints.Get(key)
			keys, expected[i] = append(keys, key), append(expected[i], next)
		}
	}
	oldTop, _ := f.hints.Get(rootKey)
	limited, cancel := context.WithTimeout(ctx, hintPatience)
	defer cancel()
	entries, err := f.config.Ledger.GetAll(limited, keys...)
	if err != nil { // the names are then read in turn, which mends the hints
		clear(expected)
		if entries, err = f.config.Ledger.GetAll(ctx, rootKey); err != nil {
			return top, err
		}
	}
	if top, err = rootSlot(entries[0]); err != nil {
		return top, err
	}
	// The root's inode is read at one moment with its entries, but not with those below them.
	topChanged := top.version != oldTop.version
	if entries = entries[1:]; topChanged {
		f.remember(top)
	}
	for i := range routes {
		for parent, n := root, 0; n < len(expected[i]); n++ {
			found, err := foundIn(parent, entries[n])
			if err != nil {
				return top, err
			}
			routes[i].ahead, parent = append(routes[i].ahead, found), found.Dir
			if topChanged || (hint{found.Dir, found.version}) != expected[i][n] {
				f.remember(found)
				break
			}
		}
		entries = entries[len(expected[i]):]
	}
	return top, nil
}

func rootSlot(entry ledger.Entry) (slot, error) {
	top, err := foundIn(0, entry)
	if top.name = ""; !top.exists() {
		top.inode = inode{Dir: root, Owner: System.Name, Group: System.Groups[0], Mode: DirMode}
	}
	return top, err
}
