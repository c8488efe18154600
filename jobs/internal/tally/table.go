// Package tally counts keys in an open-addressing hash table.
package tally

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/memory"
)

const (
	// batchSize is how many keys are looked up together, so that their cache misses overlap. Most keys are
	// common and do not miss, so it takes this many to keep the memory busy.
	batchSize = 256
	// maxInline is the longest key that is kept in its slot, where matching it costs no second miss.
	maxInline = 16
	slotSize  = 24
	// minSlots holds a batch at the highest load.
	minSlots = 4 * batchSize
	// firstSlots keeps the table of a small task on the heap and in cache.
	firstSlots = 1 << 12

	// The low bits of a slot's state are its tag: zero if it is empty, the length of an inline key plus one, or
	// longKey. The rest are its count.
	tagBits = 5
	tagMask = 1<<tagBits - 1
	longKey = maxInline + 2
	one     = 1 << tagBits
)

// slot holds an inline key in low and high, padded with zeros. For a long key, low is its hash and high is its
// offset and length in the arena.
type slot struct {
	low, high, state uint64
}

// Table counts keys within a memory limit. It must be freed.
type Table struct {
	slots    memory.Block[slot]
	maxSlots int
	keys     int
	maxKeys  int // at the present size
	arena    memory.Block[byte]
	used     int // of the arena
	emit     func(key []byte, count uint64)
	gain     gain
	sink     uint64 // keeps the loads that warm the cache from being optimised away
}

// New returns a table that uses up to limit bytes, which must be under 4 GiB. Whenever it is full, and on Drain, it
// passes its counts to emit and forgets them. So it does with keys that hardly repeat, as they come.
func New(limit int, emit func(key []byte, count uint64)) *Table {
	t := &Table{
		maxSlots: max(limit/4*3/slotSize, minSlots),
		arena:    memory.Reserve[byte](limit / 4),
		emit:     emit,
	}
	t.resize(min(firstSlots, t.maxSlots))
	return t
}

// Count adds one to the count of each key.
func (t *Table) Count(keys jobs.Keys) {
	for bounds := keys.Bounds; len(bounds) >= 2; {
		n := min(len(bounds)/2, batchSize)
		batch := jobs.Keys{Text: keys.Text, Bounds: bounds[:2*n]}
		bounds = bounds[2*n:]
		if t.keys+n > t.maxKeys {
			if len(t.slots.Items) > sparseSlots && t.gain.passes(n, t.keys) {
				for key := range batch.All() {
					t.emit(key, 1)
				}
				continue
			}
			t.makeRoom()
			t.gain.restart(t.keys)
		}
		t.gain.counted += n
		t.countBatch(batch.Text, batch.Bounds)
	}
}

// inlineMasks keeps the bytes of a key of each length, out of 16 that were loaded.
var inlineMasks = func() (masks [maxInline + 1]struct{ low, high uint64 }) {
	for size := range masks {
		masks[size].low = 1<<(8*size) - 1
		masks[size].high = 1<<(8*max(size-8, 0)) - 1
	}
	return masks
}()

type probe struct {
	slot
	index uint64
}

func (t *Table) countBatch(text []byte, bounds []uint32) {
	var batch [batchSize]probe
	var homes [batchSize]*slot
	probes, slots := batch[:len(bounds)/2], t.slots.Items
	for i := range probes {
		start, end := int(bounds[2*i]), int(bounds[2*i+1])
		p := &probes[i]
		if size := uint(end - start); size <= maxInline && start+maxInline <= len(text) {
			loaded := (*[maxInline]byte)(text[start : start+maxInline])
			p.low = binary.LittleEndian.Uint64(loaded[:]) & inlineMasks[size].low
			p.high = binary.LittleEndian.Uint64(loaded[8:]) & inlineMasks[size].high
			p.state = uint64(size) + 1
		} else {
			p.slot = slotOf(text[start:end])
		}
		p.index = t.home(p.low, p.high)
		homes[i] = &slots[p.index]
	}

	// The fewer instructions between these loads, the more of them the processor has under way at once.
	var sink uint64
	for rest := homes[:len(probes)]; len(rest) >= 4; rest = rest[4:] {
		sink += rest[0].low + rest[0].state + rest[1].low + rest[1].state + rest[2].low + rest[2].state + rest[3].low + rest[3].state
	}
	t.sink = sink

	// Keys that are not at home are set aside without a branch, which would often be mispredicted.
	var strays [batchSize]uint8
	count := 0
	for i := range probes {
		p, s := &probes[i], homes[i]
		// A long key never matches here: high is zero in its probe, and holds a length in its slot.
		var matched uint64
		if (s.low^p.low)|(s.high^p.high)|(s.state&tagMask^p.state) == 0 {
			matched = 1
		}
		s.state += matched * one
		strays[uint8(count)] = uint8(i)
		count += int(1 - matched)
	}
	if t.used > 0 {
		for _, i := range strays[:count] {
			t.fetch(homes[i])
		}
	}
	for _, i := range strays[:count] {
		t.insert(&probes[i], text[bounds[2*int(i)]:bounds[2*int(i)+1]])
	}
}

// fetch brings a slot's key into cache, if it is in the arena.
func (t *Table) fetch(s *slot) {
	var where uint64
	if s.state&tagMask == longKey {
		where = s.high - 1
	}
	t.sink += uint64(t.arena.Items[where>>32] + t.arena.Items[where>>32+where&math.MaxUint32])
}

// slotOf returns the probe for a key that is long, or too near the end of its text to load 16 bytes from.
func slotOf(key []byte) slot {
	if len(key) > maxInline {
		return slot{low: xxhash.Sum64(key), state: longKey}
	}
	var padded [maxInline]byte
	copy(padded[:], key)
	return slot{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:]), uint64(len(key)) + 1}
}

// home is the first slot to try for a key. The hash has no random seed: a map that runs again must spill the same
// runs, or its digest would differ and every reduce would run again too.
func (t *Table) home(low, high uint64) uint64 {
	const goldenRatio, pi, e = 0x9e3779b97f4a7c15, 0x243f6a8885a308d3, 0xb7e151628aed2a6b // their fractions
	upper, lower := bits.Mul64(low^pi, high^e)
	index, _ := bits.Mul64((upper^lower)*goldenRatio, uint64(len(t.slots.Items)))
	return index
}

// insert counts a key that may be new, or away from its home.
func (t *Table) insert(p *probe, key []byte) {
	slots := t.slots.Items
	for index := p.index; ; index = following(index, slots) {
		s := &slots[index]
		if s.state == 0 {
			t.fill(s, p.slot, key)
			return
		}
		if s.low == p.low && s.state&tagMask == p.state &&
			(s.high == p.high || p.state == longKey && bytes.Equal(t.longKey(s), key)) {
			s.state += one
			return
		}
	}
}

func following(index uint64, slots []slot) uint64 {
	if index++; index == uint64(len(slots)) {
		return 0
	}
	return index
}

func (t *Table) fill(empty *slot, filled slot, key []byte) {
	if filled.state == longKey {
		if len(key) > len(t.arena.Items)-t.used {
			t.emit(key, 1)
			if len(key) <= len(t.arena.Items)/2 { // The arena is the trouble, not the key: drain before the next batch.
				t.maxKeys = 0
			}
			return
		}
		filled.high = uint64(t.used)<<32 | uint64(len(key))
		t.used += copy(t.arena.Items[t.used:], key)
	}
	filled.state += one
	*empty = filled
	t.keys++
}

func (t *Table) longKey(s *slot) []byte { return t.arena.Items[s.high>>32:][:uint32(s.high)] }
