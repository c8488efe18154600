package files

import (
	"cmp"
	"context"
	"path"

	"github.com/starling/starling/ring/errs"
)

// trail is a path, resolved as far as it exists.
type trail struct {
	path  string
	slots []slot   // from the root on; only the last may be empty or a file
	rest  []string // the names below the last slot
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
