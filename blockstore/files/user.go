package files

import (
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/starling/starling/ring/errs"
)

// User is on whose behalf an operation is done.
type User struct {
	Name   string
	Groups []string
	// Super passes every check.
	Super bool
}

// System is the cluster itself, and owns the root until it is given to someone else.
var System = User{Name: "superuser", Groups: []string{"supergroup"}, Super: true}

// HomesDir holds the home directories.
const HomesDir = "/user"

// Home is the directory that relative paths start from.
func (u User) Home() string { return path.Join(HomesDir, u.Name) }

// Access is a set of rights, as in one digit of a mode.
type Access uint8

// The rights.
const (
	Execute Access = 1 << iota
	Write
	Read
)

func (a Access) String() string { return fs.FileMode(a).String()[7:] }

func (u User) has(n inode, access Access) bool {
	granted := n.Mode
	if u.Name == n.Owner {
		granted >>= 6
	} else if slices.Contains(u.Groups, n.Group) {
		granted >>= 3
	}
	return u.Super || Access(granted)&access == access
}

func (u User) need(name string, n inode, access Access) error {
	if u.has(n, access) {
		return nil
	}
	return errs.Forbidden.New("%s: permission denied: %s needs %s, and it is %s:%s %s", name, u.Name, access, n.Owner, n.Group, n.Mode.Perm().String()[1:])
}

func (u User) mustOwn(name string, n inode) error {
	if u.Super || u.Name == n.Owner {
		return nil
	}
	return errs.Forbidden.New("%s: permission denied: it belongs to %s, not %s", name, n.Owner, u.Name)
}

// mayUnlink checks the right to take an entry out of a directory.
func (u User) mayUnlink(name string, dir, entry inode) error {
	if err := u.need(path.Dir(name), dir, Write); err != nil {
		return err
	}
	if dir.Mode&fs.ModeSticky != 0 && u.mustOwn(name, dir) != nil && u.mustOwn(name, entry) != nil {
		return errs.Forbidden.New("%s: permission denied: it belongs to %s, and its directory is sticky", name, entry.Owner)
	}
	return nil
}

// As returns the same tree, held to a user's rights. What it makes belongs to that user.
func (f *Files) As(user User) *Files {
	bound := *f
	bound.user = user
	return &bound
}

// Access fails with errs.Forbidden unless the user has some rights to a path.
func (f *Files) Access(ctx context.Context, name string, access Access) error {
	t, err := f.find(ctx, name)
	if err != nil {
		return err
	}
	return f.user.need(t.path, t.last().inode, access)
}

// mayDelete is mayUnlink for the end of a trail and everything under it.
func (f *Files) mayDelete(ctx context.Context, t trail) error {
	if t.isRoot() {
		return errRootStays
	}
	if err := f.user.mayUnlink(t.path, t.parent().inode, t.last().inode); err != nil || f.user.Super {
		return err
	}
	return f.traverse(ctx, t.path, t.last().inode, func(dirName string, dir inode, entry slot) error {
		if err := f.user.need(dirName, dir, Read|Write|Execute); err != nil {
			return err
		}
		return f.user.mayUnlink(path.Join(dirName, entry.name), dir, entry.inode)
	})
}
