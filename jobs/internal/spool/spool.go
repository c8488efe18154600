// Package spool keeps a stream of bytes in memory as far as a quota allows, and the rest of it on disk.
package spool

import (
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/jobs/internal/memory"
	"github.com/starling/starling/ring/errs"
)

// Slabs double in size between these bounds, so a small spool wastes little and a large one has few slabs.
const (
	minSlab = 4 << 10
	maxSlab = 8 << 20
)

// Spool is written by one goroutine, then sealed, then read by any number. Remove may come at any time after the
// writing, and makes later reads fail.
type Spool struct {
	disk  disk.Disk
	name  string
	quota *semaphore.Weighted

	mu       sync.RWMutex // keeps Remove from freeing a slab that is being read
	slabs    []memory.Block[byte]
	room     []byte // the unwritten end of the last slab
	inMemory int64
	file     disk.Writer
	onDisk   bool
	removed  bool
	shared   sharedFile
}

// New returns an empty spool. It takes memory from quota, in bytes, and makes the named file only if it must.
func New(disk disk.Disk, name string, quota *semaphore.Weighted) *Spool {
	return &Spool{disk: disk, name: name, quota: quota}
}

func (s *Spool) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && !s.onDisk && (len(s.room) > 0 || s.addSlab()) {
		n := copy(s.room, p[written:])
		s.room = s.room[n:]
		s.inMemory += int64(n)
		written += n
	}
	if written == len(p) {
		return written, nil
	}
	if !s.onDisk {
		file, err := s.disk.Create(s.name, disk.Scratch)
		if err != nil {
			return written, diskFault(err)
		}
		s.file, s.onDisk = file, true
	}
	n, err := s.file.Write(p[written:])
	return written + n, diskFault(err)
}

func (s *Spool) addSlab() bool {
	size := min(max(s.inMemory, minSlab), maxSlab)
	if !s.quota.TryAcquire(size) {
		return false
	}
	slab := memory.Borrow(int(size))
	s.slabs, s.room = append(s.slabs, slab), slab.Items
	return true
}

// Seal ends the writing. Nothing is synced: what a crash loses is made again.
func (s *Spool) Seal() error {
	file := s.file
	if file == nil {
		return nil
	}
	s.file = nil
	return diskFault(file.Close())
}

// Remove frees the memory and deletes the file. It may be called twice.
func (s *Spool) Remove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slab := range s.slabs {
		s.quota.Release(int64(len(slab.Items)))
		memory.GiveBack(slab)
	}
	s.slabs, s.room, s.removed = nil, nil, true
	if !s.onDisk {
		return nil
	}
	return errors.Join(s.Seal(), s.disk.Remove(s.name))
}

// Open reads a range of the spool. Those that have come to the disk share one file descriptor until they are closed.
func (s *Spool) Open(offset, length int64) io.ReadCloser {
	return &reader{spool: s, offset: offset, end: offset + length}
}

func (s *Spool) readMemory(p []byte, offset int64) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.removed {
		return 0, errs.Unavailable.New("the job's scratch data has been released")
	}
	slabs := s.slabs
	for ; offset >= int64(len(slabs[0].Items)); slabs = slabs[1:] {
		offset -= int64(len(slabs[0].Items))
	}
	return copy(p, slabs[0].Items[offset:]), nil
}

type reader struct {
	spool       *Spool
	offset, end int64
	file        disk.Reader
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.offset == r.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.end-r.offset)]
	if r.offset < r.spool.inMemory {
		n, err = r.spool.readMemory(p, r.offset)
	} else {
		n, err = r.readDisk(p)
	}
	r.offset += int64(n)
	return n, err
}

func (r *reader) readDisk(p []byte) (int, error) {
	if r.file == nil {
		file, err := r.spool.shared.hold(r.spool.disk, r.spool.name)
		if err != nil {
			return 0, diskFault(err)
		}
		r.file = file
	}
	n, err := r.file.ReadAt(p, r.offset-r.spool.inMemory)
	if n == len(p) {
		return n, nil
	}
	return n, diskFault(errs.NoEOF(err))
}

func (r *reader) Close() error {
	if r.file == nil {
		return nil
	}
	r.file = nil
	return r.spool.shared.release()
}

// sharedFile is open for as long as anyone holds it.
type sharedFile struct {
	mu      sync.Mutex
	file    disk.Reader
	holders int
}

func (s *sharedFile) hold(in disk.Disk, name string) (_ disk.Reader, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holders == 0 {
		if s.file, err = in.Open(name); err != nil {
			return nil, err
		}
	}
	s.holders++
	return s.file, nil
}

func (s *sharedFile) release() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holders--; s.holders > 0 {
		return nil
	}
	return s.file.Close()
}

// diskFault marks err as the fault of this machine, not of the task.
func diskFault(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errs.NoSpace):
		return errs.NoSpace.New("scratch space: %w", err)
	}
	return errs.Unavailable.New("scratch space: %w", err)
}
