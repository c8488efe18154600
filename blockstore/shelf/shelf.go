// Package shelf holds one peer's blocks.
//
// The index, in the peer's database, says which blocks the peer has. A small block lies beside its entry. A large
// one is a file that is synced and renamed into place before its entry is written, and removed after its entry is.
// So a crash can leave a file with no entry, which Tidy removes, but never an entry with no file.
package shelf

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/wire"
)

// BlocksDir holds the files of large blocks, in subdirectories.
const BlocksDir = "blocks"

// ArrivingDir holds those that are being written.
const ArrivingDir = "arriving"

// State is what a peer has of a block.
type State uint8

// The states.
const (
	Missing  State = iota
	Sound          // as far as anyone has looked
	Damaged        // kept until a sound copy replaces it, because its other chunks may be needed
	Arriving       // being stored
)

type entry struct {
	_       struct{} `cbor:",toarray"`
	Info    block.Info
	Damaged bool
}

// Shelf is safe for concurrent use.
type Shelf struct {
	store kv.Store
	disk  disk.Disk
	// placing is held while a large block's file and entry disagree, and exclusively to remove or condemn blocks.
	placing sync.RWMutex
	// doubts counts the events since the last Tidy that may have left a file with no entry.
	doubts   atomic.Int64
	draining atomic.Bool
	census   lastCensus

	mu       sync.Mutex
	arriving map[block.ID]int
	news     News
	strays   []string // files of failed puts that could not be removed
	wake     chan struct{}
}

// Open clears away the blocks that were arriving when the peer last stopped.
func Open(store kv.Store, d disk.Disk) (*Shelf, error) {
	s := &Shelf{store: store, disk: d, arriving: map[block.ID]int{}, wake: make(chan struct{}, 1)}
	s.doubts.Add(1) // the last run may have crashed
	return s, d.Remove(ArrivingDir)
}

func indexKey(id block.ID) []byte { return append([]byte{kv.SpaceBlockIndex}, id.Key()...) }
func dataKey(id block.ID) []byte  { return append([]byte{kv.SpaceBlockData}, id.Key()...) }

// fileName spreads files over 256 directories by a random byte of the write's id.
func fileName(id block.ID) string {
	name := id.String()
	return path.Join(BlocksDir, name[2:4], name)
}

// Space reports the room that is left for blocks.
func (s *Shelf) Space() (disk.Space, error) { return s.disk.Space() }

// Room fails with errs.NoSpace unless size more bytes fit.
func (s *Shelf) Room(size int64) error { return disk.Room(s.disk, size) }

// States says what the peer has of each block.
func (s *Shelf) States(ids ...block.ID) ([]State, error) {
	states := make([]State, len(ids))
	s.mu.Lock()
	for i, id := range ids {
		if s.arriving[id] > 0 {
			states[i] = Arriving
		}
	}
	s.mu.Unlock()
	return s.lookUp(ids, states)
}

// Held is States with no regard to what is arriving, so a damaged copy shows until it has been replaced.
func (s *Shelf) Held(ids ...block.ID) ([]State, error) { return s.lookUp(ids, make([]State, len(ids))) }

func (s *Shelf) lookUp(ids []block.ID, states []State) ([]State, error) {
	view := s.store.View()
	defer view.Close()
	for i, id := range ids {
		e, found, err := kv.Load[entry](view, indexKey(id))
		switch {
		case err != nil:
			return nil, err
		case found && !e.Damaged:
			states[i] = Sound
		case found && states[i] != Arriving:
			states[i] = Damaged
		}
	}
	return states, nil
}

// List returns up to limit blocks whose keys start with prefix, in order, after the given one if that is not nil.
func (s *Shelf) List(prefix []byte, after *block.ID, limit int) (blocks []block.Info, err error) {
	var from []byte
	if after != nil {
		from = append(indexKey(*after), 0)
	}
	view := s.store.View()
	defer view.Close()
	err = kv.Each(view, append([]byte{kv.SpaceBlockIndex}, prefix...), from, func(_ []byte, e entry) bool {
		blocks = append(blocks, e.Info)
		return len(blocks) < limit
	})
	return blocks, err
}

// Frames returns a block's frames from one chunk up to another, unverified. It fails with errs.NotFound if the
// peer has no copy.
func (s *Shelf) Frames(b block.Info, from, to int64) (io.ReadCloser, error) {
	if b.Small() {
		view := s.store.View()
		defer view.Close()
		frame, err := view.Get(dataKey(b.ID))
		if frame == nil {
			return nil, cmp.Or(err, errNoCopy)
		}
		return io.NopCloser(bytes.NewReader(frame)), nil
	}
	file, err := s.disk.Open(fileName(b.ID))
	if errors.Is(err, fs.ErrNotExist) {
		if states, err := s.States(b.ID); err == nil && states[0] == Sound {
			s.Suspect(b)
		}
		return nil, errNoCopy
	}
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, from*block.FrameSize, (to-from)*block.FrameSize), file}, nil
}

var errNoCopy = errs.NotFound.New("it has no copy")

// Verify reads a whole block, and marks it Damaged if that fails.
func (s *Shelf) Verify(b block.Info) (State, error) {
	err := s.readThrough(b)
	if err == nil {
		return Sound, nil
	}
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return Missing, err // says nothing of the block
	}
	s.placing.Lock()
	defer s.placing.Unlock()
	state := Missing
	err = kv.Update(s.store, func(txn kv.Txn) error {
		e, found, err := kv.Load[entry](txn, indexKey(b.ID))
		if !found {
			return err
		}
		state, e.Damaged = Damaged, true
		return txn.Set(indexKey(b.ID), wire.Encode(e))
	})
	if state == Damaged {
		s.report(func(n *News) { n.Changed = append(n.Changed, b) })
	}
	return state, err
}

func (s *Shelf) readThrough(b block.Info) error {
	frames, err := s.Frames(b, 0, block.Chunks(b.Size))
	if err != nil {
		return err
	}
	defer frames.Close()
	size, err := copyFrames(io.Discard, frames, b.ID)
	if err == nil && size != b.Size {
		return errs.Corrupt.New("block %s has %d of its %d bytes", b.ID, size, b.Size)
	}
	return err
}

// Drop deletes blocks, of which there may be a few thousand. One that is not there is no error.
func (s *Shelf) Drop(blocks []block.Info) error {
	if len(blocks) == 0 {
		return nil
	}
	s.placing.Lock()
	defer s.placing.Unlock()
	err := kv.Update(s.store, func(txn kv.Txn) (err error) {
		for _, b := range blocks {
			if err = errors.Join(err, txn.Delete(indexKey(b.ID))); b.Small() {
				err = errors.Join(err, txn.Delete(dataKey(b.ID)))
			}
		}
		return err
	})
	for _, b := range blocks {
		if !b.Small() && err == nil && s.disk.Remove(fileName(b.ID)) != nil {
			s.doubts.Add(1)
		}
	}
	return err
}
