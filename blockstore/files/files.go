// Package files is the cluster's tree of files and directories, kept in the ledger.
//
// An entry is keyed by its directory's id and its name, and sharded by that id. So a listing is one ordered scan,
// creating a file is a transaction on one shard, and renaming a tree touches two entries. Each directory also has
// a header, which every change to it requires; the sweeper deletes the header first, and can then empty the
// directory with nobody adding to it.
//
// Rights are checked as in HDFS, for the user that As binds, when a path is resolved.
//
// Paths are absolute and slash-separated. They resolve to the latest state, and the operation on the directory
// that they resolve to is linearizable. Errors name the path and have a kind from package errs.
package files

import (
	"cmp"
	"context"
	"io/fs"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/writes"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/wire"
)

// DirID names a directory wherever it is moved.
type DirID uint64

const root DirID = 1

func newDirID() DirID { return DirID(rand.Uint64()>>2 | 1<<62) }

func (d DirID) entries() ledger.Partition {
	return ledger.Partition{Table: ledger.TableEntries, ID: uint64(d)}
}

// header sorts before every entry, because no entry has an empty name.
func (d DirID) header() ledger.Key { return d.entries().Key("") }

func (d DirID) state() ledger.Partition {
	return ledger.Partition{Table: ledger.TableDirState, ID: uint64(d)}
}

// stamp holds when an entry last came or went. It is beside the entries, so that keeping it takes no other shard.
func (d DirID) stamp() ledger.Key { return d.state().Key("stamp") }
func (d DirID) meter() ledger.Key { return d.state().Key("meter") }

// rootKey holds the root's inode, once that has been changed.
var rootKey = root.state().Key("inode")

// require makes a transaction conditional on the directory not having been swept.
func (d DirID) require(txn *ledger.Txn) {
	if d > root {
		txn.Require(d.header(), ledger.Present)
	}
}

// inode is the value of an entry. Its times are in milliseconds of Unix time.
type inode struct {
	Dir      DirID         `cbor:"1,keyasint,omitempty"` // zero for a file
	Modified int64         `cbor:"2,keyasint"`           // for a directory, until it has a stamp
	Layout   block.Layout  `cbor:"3,keyasint,omitzero"`
	Content  block.Content `cbor:"4,keyasint,omitempty"`
	Owner    string        `cbor:"5,keyasint,omitempty"`
	Group    string        `cbor:"6,keyasint,omitempty"`
	Mode     fs.FileMode   `cbor:"7,keyasint,omitempty"`
	Accessed int64         `cbor:"8,keyasint,omitempty"`
	Metered  bool          `cbor:"9,keyasint,omitempty"`
}

// Info describes a file or a directory. A listing sends many, so its fields go by numbers.
type Info struct {
	Name  string `cbor:"1,keyasint,omitzero"`
	IsDir bool   `cbor:"2,keyasint,omitzero"`
	Owner string `cbor:"3,keyasint,omitzero"`
	Group string `cbor:"4,keyasint,omitzero"`
	// Mode has the permission bits and fs.ModeSticky.
	Mode fs.FileMode `cbor:"5,keyasint,omitzero"`
	// Reading a file does not change Accessed.
	Modified time.Time    `cbor:"6,keyasint,omitzero"`
	Accessed time.Time    `cbor:"7,keyasint,omitzero"`
	Layout   block.Layout `cbor:"8,keyasint,omitzero"`
	// Content stays readable for a grace period after the file is deleted or overwritten.
	Content block.Content `cbor:"9,keyasint,omitzero"`
	// Unreadable is set, and Grant is not, if the user who found the file may not read it.
	Unreadable bool `cbor:"10,keyasint,omitzero"`
	// Grant is what lets the holder of a token read the content.
	Grant []byte `cbor:"11,keyasint,omitzero"`
}

func (n inode) info(name string) Info {
	return Info{
		Name: name, IsDir: n.Dir != 0, Owner: n.Owner, Group: n.Group, Mode: n.Mode,
		Modified: time.UnixMilli(n.Modified), Accessed: time.UnixMilli(n.Accessed), Layout: n.Layout, Content: n.Content,
	}
}

// Config is what New needs.
type Config struct {
	Ledger *ledger.Ledger
	Writes *writes.Writes
	Copies *copies.Copies
	Clock  routine.Clock
	// Layout is for files whose writers do not choose one.
	Layout block.Layout
	// Recovery says how far the cluster is with a recovery, if it is in one.
	Recovery func() ring.RecoveryPhase
}

// Files is one peer's way into the tree. It is safe for concurrent use.
type Files struct {
	config Config
	user   User
	fences *fences
	hints  *hints
}

// New returns the tree that a ledger holds, as System sees it.
func New(config Config) *Files {
	return &Files{config, System, &fences{versions: make([]ledger.Version, config.Ledger.Shards())}, newHints()}
}

// DefaultLayout is that of a file whose writer does not choose one.
func (f *Files) DefaultLayout() block.Layout { return f.config.Layout }

func (f *Files) now() int64 { return f.config.Clock().UnixMilli() }

// describe gives the directories among some slots the times of their stamps.
func (f *Files) describe(ctx context.Context, slots []slot) ([]Info, error) {
	infos := make([]Info, len(slots))
	var keys []ledger.Key
	var dirs []*Info
	for i, s := range slots {
		infos[i] = s.info(cmp.Or(s.name, "/"))
		if infos[i].Unreadable = !f.user.has(s.inode, Read); s.Dir != 0 {
			keys, dirs = append(keys, s.Dir.stamp()), append(dirs, &infos[i])
		}
	}
	stamps, err := f.config.Ledger.GetAll(ctx, keys...)
	for i := 0; i < len(stamps) && err == nil; i++ {
		if stamps[i].Exists() {
			var modified int64
			modified, err = wire.Decode[int64](stamps[i].Value)
			dirs[i].Modified = time.UnixMilli(modified)
		}
	}
	return infos, err
}

// Stat describes what is at a path.
func (f *Files) Stat(ctx context.Context, name string) (Info, error) {
	t, err := f.find(ctx, name)
	if err != nil {
		return Info{}, err
	}
	infos, err := f.describe(ctx, []slot{t.last()})
	return infos[0], err
}

// List yields a directory's entries in the order of their names' bytes. An error is the last thing that it yields.
func (f *Files) List(ctx context.Context, name string) iter.Seq2[Info, error] {
	return f.ListAfter(ctx, name, "")
}

// ListAfter is List for the entries whose names come after one, which need not exist.
func (f *Files) ListAfter(ctx context.Context, name, after string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		if err := f.list(ctx, name, after, yield); err != nil {
			yield(Info{}, err)
		}
	}
}

func (f *Files) list(ctx context.Context, name, after string, yield func(Info, error) bool) error {
	t, err := f.directory(ctx, name, Read|Execute)
	if err != nil {
		return err
	}
	dir := t.last().Dir
	for page, err := range f.pagesAfter(ctx, dir, after) {
		var infos []Info
		if err == nil {
			infos, err = f.describe(ctx, page)
		}
		if err != nil || slices.ContainsFunc(infos, func(info Info) bool { return !yield(info, nil) }) {
			return err
		}
	}
	// A directory that was swept during a slow listing would otherwise seem to have had fewer entries.
	if dir != root {
		if header, err := f.config.Ledger.Get(ctx, dir.header()); err != nil || !header.Exists() {
			return cmp.Or(err, errs.NotFound.At(name))
		}
	}
	return nil
}

// Open reads up to length bytes of content from an offset.
func (f *Files) Open(ctx context.Context, content block.Content, offset, length int64) *copies.Reader {
	return f.config.Copies.Open(ctx, content, offset, length)
}

// StatReadable is Stat for a file whose bytes are wanted. It refuses a directory, and a file that the user may not read.
func (f *Files) StatReadable(ctx context.Context, name string) (Info, error) {
	info, err := f.Stat(ctx, name)
	switch {
	case err != nil:
	case info.IsDir:
		err = errs.IsDirectory.At(name)
	case info.Unreadable:
		err = errs.Forbidden.New("%s: permission denied: %s may not read it", name, f.user.Name)
	}
	return info, err
}
