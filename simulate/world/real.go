package world

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/peer/datadir"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/simulate/process"
)

// realMachine is a process, on loopback and the real disk.
type realMachine struct {
	peer   process.Peer
	random *rand.Rand
	pauses int
}

func (m *realMachine) address() identity.Address { return m.peer.Address }

func (m *realMachine) start(seeds []identity.Address) error {
	err := m.peer.Start(seeds...)
	if err == nil && m.pauses > 0 {
		err = m.peer.Signal(syscall.SIGSTOP)
	}
	return err
}

// logTail is how much of its log explains the end of a process.
const logTail = 1500

func (m *realMachine) exited() (bool, error) {
	if m.peer.Running() {
		return false, nil
	}
	err, log := m.peer.Wait(context.Background()), m.peer.Log()
	switch tail := log[max(0, len(log)-logTail):]; {
	case err == nil:
		return true, nil
	case strings.Contains(tail, ring.ErrDeparted.Error()):
		return true, ring.ErrDeparted
	default:
		return true, fmt.Errorf("%w: %s", err, tail)
	}
}

func (m *realMachine) halt(how halt) {
	if how == terminate && m.peer.Running() && m.peer.Signal(syscall.SIGTERM) == nil {
		ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
		defer cancel()
		_ = m.peer.Wait(ctx) // it is killed if it has not ended
	}
	m.peer.Kill()
}

func (m *realMachine) pause() (resume func()) {
	signal := func(signal syscall.Signal) {
		if m.peer.Running() {
			_ = m.peer.Signal(signal) // fails only if it has just ended
		}
	}
	m.pauses++
	signal(syscall.SIGSTOP)
	return func() {
		if m.pauses--; m.pauses == 0 {
			signal(syscall.SIGCONT)
		}
	}
}

// rot damages only large blocks. The small ones are inside Badger's files.
func (m *realMachine) rot(share float64) (rotted int, err error) {
	names, err := filepath.Glob(filepath.Join(m.peer.Data(), shelf.BlocksDir, "*", "*"))
	for _, name := range names {
		if m.random.Float64() >= share {
			continue
		}
		if err := m.flipBit(name); err == nil {
			rotted++
		} else if !errors.Is(err, fs.ErrNotExist) {
			return rotted, err
		}
	}
	return rotted, err
}

func (m *realMachine) flipBit(name string) error {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		one, offset := []byte{0}, m.random.Int64N(info.Size())
		if _, err = file.ReadAt(one, offset); err == nil {
			_, err = file.WriteAt([]byte{one[0] ^ 1}, offset)
		}
	}
	return errors.Join(err, file.Close())
}

func (m *realMachine) move() (err error) {
	if m.peer.Address, err = process.FreeAddress(); err == nil {
		m.peer.HTTP, err = process.FreeAddress()
	}
	return err
}

func (m *realMachine) wipe() error { return os.RemoveAll(m.peer.Data()) }

func (m *realMachine) inspect(look func(kv.Store, disk.Disk) error) error {
	dir, err := datadir.Open(m.peer.Data(), slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	return errors.Join(look(dir.Store, disk.OS{Root: dir.Path}), dir.Close())
}
