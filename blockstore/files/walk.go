package files

import (
	"context"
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
	parent  DirID
	name    string
	version ledger.Version
}

func (s slot) key() ledger.Key { return s.parent.entries().Key(s.name) }
func (s slot) exists() bool    { return s.version != ledger.Absent }

// unchanged makes a transaction conditional on the slot being as it was found.
func (s slot) unchanged(txn *ledger.Txn) {
	s.parent.require(txn)
	txn.Require(s.key(), s.version)
}

func foundIn(parent DirID, entry ledger.Entry) (s slot, err error) {
	s = slot{parent: parent, name: entry.Name, version: entry.Version}
	if entry.Exists() && s.key() != parent.header() { // a header holds no inode
		s.inode, err = wire.Decode[inode](entry.Value)
	}
	return s, err
}

func (f *Files) lookUp(ctx context.Context, parent DirID, names ...string) ([]slot, error) {
	keys := make([]ledger.Key, len(names))
	for i, name := range names {
		keys[i] = parent.entries().Key(name)
	}
	entries, err := f.config.Ledger.GetAll(ctx, keys...)
	slots := make([]slot, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		slots[i], err = foundIn(parent, entries[i])
	}
	return slots, err
}

// trail is a path, resolved as far as it exists.
type trail struct {
	path  string
	slots []slot   // only the last may be empty or a file; there are none for the root
	rest  []string // the names below the last slot
}

func (f *Files) walk(ctx context.Context, name string) (trail, error) {
	if len(name) > MaxPath {
		return trail{}, errs.Invalid.New("%.40s...: a path of %d bytes is over the limit of %d", name, len(name), MaxPath)
	}
	if !path.IsAbs(name) {
		return trail{}, errs.Invalid.New("%q is not an absolute path", name)
	}
	t := trail{path: path.Clean(name)}
	t.rest = strings.FieldsFunc(t.path, func(r rune) bool { return r == '/' })
	for _, element := range t.rest {
		if err := checkName(element); err != nil {
			return t, err
		}
	}
	for dir := root; dir != 0 && len(t.rest) > 0; t.rest = t.rest[1:] {
		found, err := f.lookUp(ctx, dir, t.rest[0])
		if err != nil {
			return t, err
		}
		t.slots, dir = append(t.slots, found[0]), found[0].Dir
	}
	if len(t.rest) > 0 && t.last().exists() {
		return t, errs.NotDirectory.At(t.reached())
	}
	return t, nil
}

func (t trail) isRoot() bool { return len(t.slots) == 0 }

func (t trail) last() slot {
	if t.isRoot() {
		return slot{inode: inode{Dir: root}, version: ledger.Present}
	}
	return t.slots[len(t.slots)-1]
}

// reached is the path of the last slot.
func (t trail) reached() string {
	reached := t.path
	for range t.rest {
		reached = path.Dir(reached)
	}
	return reached
}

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

func (f *Files) directory(ctx context.Context, name string) (DirID, error) {
	t, err := f.walk(ctx, name)
	if err != nil {
		return 0, err
	}
	found, err := t.existing()
	if err == nil && found.Dir == 0 {
		err = errs.NotDirectory.At(t.path)
	}
	return found.Dir, err
}
