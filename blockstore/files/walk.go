package files

import (
	"cmp"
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

// MaxDepth is that of HDFS. Each name of a path can be one read of the ledger.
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

func parse(name string) (r route, err error) {
	if len(name) > MaxPath {
		return r, errs.Invalid.New("%.40s...: a path of %d bytes is over the limit of %d", name, len(name), MaxPath)
	}
	if !path.IsAbs(name) {
		return r, errs.Invalid.New("%q is not an absolute path", name)
	}
	r.path = path.Clean(name)
	r.rest = strings.FieldsFunc(r.path, func(r rune) bool { return r == '/' })
	if len(r.rest) > MaxDepth {
		return r, errs.Invalid.New("%.40s...: a path of %d names is over the limit of %d", name, len(r.rest), MaxDepth)
	}
	for i := 0; i < len(r.rest) && err == nil; i++ {
		err = checkName(r.rest[i])
	}
	return r, err
}

// walk needs the right to execute each directory that it looks into.
func (f *Files) walk(ctx context.Context, name string) (trail, error) {
	r, err := parse(name)
	if err != nil {
		return r.trail, err
	}
	routes := []route{r}
	top, err := f.lookAhead(ctx, routes)
	if err != nil {
		return r.trail, err
	}
	return f.follow(ctx, []slot{top}, routes[0])
}

// walkBoth is find for one path and walk for another, which pass through the same directories where their names agree.
func (f *Files) walkBoth(ctx context.Context, from, to string) (source, target trail, err error) {
	first, err := parse(from)
	second, secondErr := parse(to)
	if err := cmp.Or(err, secondErr); err != nil {
		return source, target, err
	}
	routes := []route{first, second}
	top, err := f.lookAhead(ctx, routes)
	if err == nil {
		source, err = f.follow(ctx, []slot{top}, routes[0])
	}
	if err == nil {
		_, err = source.existing()
	}
	if err == nil {
		target, err = f.follow(ctx, source.slots[:max(len(source.slots)-1, 1)], routes[1])
	}
	return source, target, err
}

// follow resolves a route, starting with those of some known directories, from the root on, that it shares.
func (f *Files) follow(ctx context.Context, known []slot, r route) (trail, error) {
	t, shared := r.trail, 1
	for ; shared < len(known) && len(t.rest) > 1 && known[shared].name == t.rest[0]; shared++ {
		t.rest = t.rest[1:]
	}
	for t.slots = known[:shared:shared]; t.last().Dir != 0 && len(t.rest) > 0; t.rest = t.rest[1:] {
		if !f.user.has(t.last().inode, Execute) {
			return t, f.user.need(pathOf(t.slots), t.last().inode, Execute)
		}
		found := r.ahead[min(len(t.slots)-1, len(r.ahead)):]
		if len(found) == 0 || found[0].parent != t.last().Dir {
			var err error
			if found, err = f.lookUp(ctx, t.last().Dir, t.rest[0]); err != nil {
				return t, err
			}
			f.remember(found[0])
		}
		t.slots = append(t.slots, found[0])
	}
	if len(t.rest) > 0 && t.last().exists() {
		return t, errs.NotDirectory.At(pathOf(t.slots))
	}
	return t, nil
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
