// Package files is the cluster's tree of files and directories, kept in the ledger.
//
// An entry is keyed by its directory's id and its name, and sharded by that id. So a listing is one ordered scan,
// creating a file is a transaction on one shard, and renaming a tree touches two entries. Each directory also has
// a header, which every change to it requires; the sweeper deletes the header first, and can then empty the
// directory with nobody adding to it.
//
// Paths are absolute and slash-separated. They resolve to the latest state, and the operation on the directory
// that they resolve to is linearizable. Errors name the path and have a kind from package errs.
package files

import (
	"cmp"
	"context"
	"iter"
	"math/rand/v2"
	"path"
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

// require makes a transaction conditional on the directory not having been swept.
func (d DirID) require(txn *ledger.Txn) {
	if d != root {
		txn.Require(d.header(), ledger.Present)
	}
}

// inode is the value of an entry.
type inode struct {
	Dir      DirID         `cbor:"1,keyasint,omitempty"` // zero for a file
	Modified int64         `cbor:"2,keyasint"`           // in milliseconds of Unix time
	Layout   block.Layout  `cbor:"3,keyasint,omitzero"`
	Content  block.Content `cbor:"4,keyasint,omitempty"`
}

// Info describes a file or a directory.
type Info struct {
	Name     string
	IsDir    bool
	Modified time.Time
	Layout   block.Layout
	// Content stays readable for a grace period after the file is deleted or overwritten.
	Content block.Content
}

func (n inode) info(name string) Info {
	return Info{Name: name, IsDir: n.Dir != 0, Modified: time.UnixMilli(n.Modified), Layout: n.Layout, Content: n.Content}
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
type Files struct{ config Config }

// New returns the tree that a ledger holds.
func New(config Config) *Files { return &Files{config} }

func (f *Files) now() int64 { return f.config.Clock().UnixMilli() }

// update is how every change is committed, but those of the sweeper and of Mend.
func (f *Files) update(ctx context.Context, build func(*ledger.Txn) error) error {
	if f.config.Recovery() == ring.Mending {
		return errs.Unavailable.New("files cannot be changed until the cluster has finished recovering")
	}
	return f.config.Ledger.Update(ctx, build)
}

// Stat describes what is at a path.
func (f *Files) Stat(ctx context.Context, name string) (Info, error) {
	trail, err := f.walk(ctx, name)
	if err != nil {
		return Info{}, err
	}
	found, err := trail.existing()
	return found.info(path.Base(trail.path)), err
}

// List yields a directory's entries in the order of their names' bytes. An error is the last thing that it yields.
func (f *Files) List(ctx context.Context, name string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		dir, err := f.directory(ctx, name)
		if err != nil {
			yield(Info{}, err)
			return
		}
		for entry, err := range f.config.Ledger.Scan(ctx, dir.entries()) {
			var n inode
			if err == nil && entry.Name == "" {
				continue
			}
			if err == nil {
				n, err = wire.Decode[inode](entry.Value)
			}
			if !yield(n.info(entry.Name), err) || err != nil {
				return
			}
		}
		// A directory that was swept during a slow listing would otherwise seem to have had fewer entries.
		if dir != root {
			if header, err := f.config.Ledger.Get(ctx, dir.header()); err != nil || !header.Exists() {
				yield(Info{}, cmp.Or(err, errs.NotFound.At(name)))
			}
		}
	}
}

// Open reads up to length bytes of content from an offset.
func (f *Files) Open(ctx context.Context, content block.Content, offset, length int64) *copies.Reader {
	return f.config.Copies.Open(ctx, content, offset, length)
}
