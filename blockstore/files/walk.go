package files

import (
	"context"
	"iter"
	"path"
	"strings"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// Limits in bytes. The first is that of local file systems, so that anything stored can be fetched.
const (
	MaxName = 255
	MaxPath = 8000
)

// MaxDepth is that of HDFS. Each name of a path is one read of the ledger.
const MaxDepth = 1000

func checkName(name string) error {
	switch {
	case len(name) > MaxName:
		return errs.Invalid.New("%.40s...: a name of %d bytes is over the limit of %d", name, len(name), MaxName)
	case name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00"):
		return errs.Invalid.New("%q cannot be the name of a file", name)
	}
	return nil
}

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

// trail is a path, resolved as far as it exists.
type trail struct {
	path  string
	slots []slot   // from the root on; only the last may be empty or a file
	rest  []string // the names below the last slot
}

// walk needs the right to execute each directory that it looks into.
func (f *Files) walk(ctx context.Context, name string) (trail, error) {
	return f.walkBeside(ctx, nil, name)
}

// walkBeside is walk, which does not look again for the directories that a path shares with one just resolved.
func (f *Files) walkBeside(ctx context.Context, known []slot, name string) (t trail, err error) {
	if len(name) > MaxPath {
		return trail{}, errs.Invalid.New("%.40s...: a path of %d bytes is over the limit of %d", name, len(name), MaxPath)
	}
	if !path.IsAbs(name) {
		return trail{}, errs.Invalid.New("%q is not an absolute path", name)
	}
	t.path = path.Clean(name)
	t.rest = strings.FieldsFunc(t.path, func(r rune) bool { return r == '/' })
	if len(t.rest) > MaxDepth {
		return t, errs.Invalid.New("%.40s...: a path of %d names is over the limit of %d", name, len(t.rest), MaxDepth)
	}
	for _, element := range t.rest {
		if err := checkName(element); err != nil {
			return t, err
		}
	}
	var found []slot
	if len(known) > 0 {
		shared := 1
		for ; shared < len(known) && len(t.rest) > 1 && known[shared].name == t.rest[0]; shared++ {
			t.rest = t.rest[1:]
		}
		t.slots = known[:shared:shared]
	} else {
		// The root's own inode is in the shard of its entries, and comes with the first of them.
		if found, err = f.lookUpRoot(ctx, t.rest[:min(1, len(t.rest))]); err != nil {
			return t, err
		}
		t.slots, found = found[:1:1], found[1:]
	}
	for ; t.last().Dir != 0 && len(t.rest) > 0; t.rest, found = t.rest[1:], nil {
		if !f.user.has(t.last().inode, Execute) {
			return t, f.user.need(pathOf(t.slots), t.last().inode, Execute)
		}
		if len(found) == 0 {
			if found, err = f.lookUp(ctx, t.last().Dir, t.rest[0]); err != nil {
				return t, err
			}
		}
		t.slots = append(t.slots, found[0])
	}
	if len(t.rest) > 0 && t.last().exists() {
		return t, errs.NotDirectory.At(pathOf(t.slots))
	}
	return t, nil
}

func (f *Files) lookUpRoot(ctx context.Context, names []string) ([]slot, error) {
	entries, err := f.config.Ledger.GetAll(ctx, append([]ledger.Key{rootKey}, root.keys(names)...)...)
	if err != nil {
		return nil, err
	}
	slots, err := slotsIn(root, entries)
	if slots[0].parent, slots[0].name = 0, ""; !slots[0].exists() {
		slots[0].inode = inode{Dir: root, Owner: System.Name, Group: System.Groups[0], Mode: DirMode}
	}
	return slots, err
}

func pathOf(slots []slot) string {
	names := []string{"/"}
	for _, s := range slots {
		names = append(names, s.name)
	}
	return path.Join(names...)
}

func (t trail) isRoot() bool { return len(t.slots) == 1 }
func (t trail) last() slot   { return t.slots[len(t.slots)-1] }

// above returns the directories that lead to the last slot, and parent the nearest of them.
func (t trail) above() []slot { return t.slots[:len(t.slots)-1] }
func (t trail) parent() slot  { return t.slots[len(t.slots)-2] }

func (t trail) existing() (slot, error) {
	if !t.last().exists() {
		return slot{}, errs.NotFound.At(t.path)
	}
	return t.last(), nil
}

// place returns the slot of the path itself, whose parent must exist.
func (t trail) place() (slot, error) {
	if len(t.rest) > 0 {
		return slot{}, errs.NotFound.At(path.Dir(t.path))
	}
	return t.last(), nil
}

// find is walk for a path that must exist.
func (f *Files) find(ctx context.Context, name string) (trail, error) {
	t, err := f.walk(ctx, name)
	if err == nil {
		_, err = t.existing()
	}
	return t, err
}

// directory is find for a directory that the user must have some rights to.
func (f *Files) directory(ctx context.Context, name string, access Access) (trail, error) {
	t, err := f.find(ctx, name)
	switch {
	case err != nil:
		return t, err
	case t.last().Dir == 0:
		return t, errs.NotDirectory.At(t.path)
	}
	return t, f.user.need(t.path, t.last().inode, access)
}
