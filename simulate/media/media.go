// Package media is a machine's disk and database in memory, which keep exactly what their interfaces promise to keep
// through a power cut, and can be made to fail.
package media

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/google/btree"

	"github.com/starling/starling/ring/routine"
)

// Trouble is a way for media to misbehave.
type Trouble struct {
	// Frozen blocks every operation.
	Frozen bool
	Full   bool
	// Errors is the share of operations on files that fail. Commits fail a hundredth as often, since one ends a peer.
	Errors float64
	// Delay is added to each sync and commit.
	Delay time.Duration
}

// Media outlive the processes that mount them. They are safe for concurrent use.
type Media struct {
	capacity int64
	changed  routine.Signal

	mu       sync.Mutex
	random   *rand.Rand
	troubles []*Trouble
	files    map[string]*file
	unlinked map[string]*file // durable files whose removal is not
	pairs    *btree.BTreeG[pair]
}

// New returns empty media with room for capacity bytes of files.
func New(capacity int64, random *rand.Rand) *Media {
	m := &Media{capacity: capacity, random: random}
	m.Wipe()
	return m
}

// Wipe empties media that are not mounted.
func (m *Media) Wipe() {
	m.change(func() {
		m.files, m.unlinked = map[string]*file{}, map[string]*file{}
		m.pairs = btree.NewG(16, func(a, b pair) bool { return a.key < b.key })
	})
}

// Apply holds a trouble, on top of any others, until lift is called.
func (m *Media) Apply(trouble Trouble) (lift func()) {
	m.change(func() { m.troubles = append(m.troubles, &trouble) })
	return func() {
		m.change(func() { m.troubles = slices.DeleteFunc(m.troubles, func(t *Trouble) bool { return t == &trouble }) })
	}
}

func (m *Media) change(change func()) {
	defer m.changed.Notify()
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// trouble sums up the present troubles. The caller holds the lock.
func (m *Media) trouble() (sum Trouble) {
	for _, t := range m.troubles {
		sum = Trouble{sum.Frozen || t.Frozen, sum.Full || t.Full, sum.Errors + t.Errors, sum.Delay + t.Delay}
	}
	return sum
}

// Mount is one process's access to media. It implements disk.Disk, and its Store is the database.
type Mount struct {
	media *Media
	ended bool // guarded by the media's lock
}

// Mount gives the media to a new process. The last one must have been killed.
func (m *Media) Mount() *Mount { return &Mount{media: m} }

var errKilled = errors.New("the process has been killed")

// Kill makes every later operation fail. What was written stays, as it does in the cache of a system that runs on.
func (m *Mount) Kill() { m.media.change(func() { m.ended = true }) }

// CutPower is Kill, and also loses a random part of whatever is not durable.
func (m *Mount) CutPower() {
	m.media.change(func() {
		if !m.ended {
			m.ended = true
			m.media.loseUnsynced()
		}
	})
}

// operation says how troubles bear on an operation.
type operation struct {
	risk  float64 // how much of the rate of errors applies
	syncs bool
}

var (
	reliable = operation{}
	fileIO   = operation{risk: 1}
	fileSync = operation{risk: 1, syncs: true}
	commit   = operation{risk: 0.01, syncs: true}
)

// do runs effect under the lock, unless trouble prevents it.
func (m *Mount) do(op operation, effect func() error) error {
	media := m.media
	media.mu.Lock()
	defer media.mu.Unlock()
	for began := time.Now(); !m.ended; {
		trouble := media.trouble()
		wait := trouble.Delay - time.Since(began)
		if trouble.Frozen {
			wait = time.Hour
		} else if wait <= 0 || !op.syncs {
			if media.random.Float64() < op.risk*trouble.Errors {
				return syscall.EIO
			}
			return effect()
		}
		changed := media.changed.Next()
		media.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(wait):
		}
		media.mu.Lock()
	}
	return errKilled
}
