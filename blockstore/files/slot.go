package files

import (
	"context"
	"iter"

	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// slot is a place for an entry, and what was found there.
type slot struct {
	inode
	parent  DirID // zero for the root
	name    string
	version ledger.Version
	lease   ledger.Version // if it was looked up
}

func (s slot) key() ledger.Key {
	if s.parent == 0 {
		return rootKey
	}
	return s.parent.entries().Key(s.name)
}

func (s slot) exists() bool { return s.version != ledger.Absent || s.Dir != 0 }

func foundIn(parent DirID, entry ledger.Entry) (s slot, err error) {
	s = slot{parent: parent, name: entry.Name, version: entry.Version}
	if entry.Exists() && entry.Name != "" { // a header holds no inode
		s.inode, err = wire.Decode[inode](entry.Value)
	}
	return s, err
}

func slotsIn(parent DirID, entries []ledger.Entry) (slots []slot, err error) {
	slots = make([]slot, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		slots[i], err = foundIn(parent, entries[i])
	}
	return slots, err
}

func (d DirID) keys(names []string) []ledger.Key {
	keys := make([]ledger.Key, len(names))
	for i, name := range names {
		keys[i] = d.entries().Key(name)
	}
	return keys
}

func (f *Files) lookUp(ctx context.Context, parent DirID, names ...string) ([]slot, error) {
	entries, err := f.config.Ledger.GetAll(ctx, parent.keys(names)...)
	if err != nil {
		return nil, err
	}
	return slotsIn(parent, entries)
}

// pages yields a directory's entries in order, and no page that is empty. An error is the last thing that it yields.
func (f *Files) pages(ctx context.Context, dir DirID) iter.Seq2[[]slot, error] {
	return f.pagesAfter(ctx, dir, "")
}

func (f *Files) pagesAfter(ctx context.Context, dir DirID, start string) iter.Seq2[[]slot, error] {
	return func(yield func([]slot, error) bool) {
		for after := start; ; {
			page, err := f.config.Ledger.Page(ctx, dir.entries().Key(after+"\x00"))
			var slots []slot
			if err == nil {
				slots, err = slotsIn(dir, page.Entries)
			}
			if len(slots) == 0 && err == nil || !yield(slots, err) || err != nil || !page.More {
				return
			}
			after = slots[len(slots)-1].name
		}
	}
}
