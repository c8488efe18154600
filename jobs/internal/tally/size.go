package tally

import (
	"encoding/binary"

	"github.com/starling/starling/jobs/internal/memory"
)

// A small table is kept sparse and grows fast, as a key away from its home costs a mispredicted branch. A large one
// is kept dense and grows slowly, as its cost is cache misses and fresh pages, and its common keys found homes early.
const (
	sparseSlots = 1 << 16
	doubleSlots = 1 << 20
)

func (t *Table) makeRoom() {
	size := len(t.slots.Items)
	grown := 4 * size
	if size >= doubleSlots {
		grown = 2 * size
	}
	switch {
	case size == t.maxSlots || t.maxKeys == 0:
		t.Drain()
	case grown > t.maxSlots/2: // The old slots and the new are held together for a moment.
		t.resize(t.maxSlots)
	default:
		t.resize(grown)
	}
}

func (t *Table) resize(size int) {
	old := t.slots
	defer old.Free()
	t.slots = memory.Alloc[slot](size)
	t.setMaxKeys()
	slots := t.slots.Items
	for _, s := range old.Items {
		if s.state == 0 {
			continue
		}
		high := s.high
		if s.state&tagMask == longKey {
			high = 0
		}
		index := t.home(s.low, high)
		for slots[index].state != 0 {
			index = following(index, slots)
		}
		slots[index] = s
	}
}

func (t *Table) setMaxKeys() {
	size := len(t.slots.Items)
	if t.maxKeys = size / 4; size > sparseSlots || size == t.maxSlots {
		t.maxKeys = size / 4 * 3
	}
}

// Drain emits every count, in no particular order, and empties the table.
func (t *Table) Drain() {
	inline := make([]byte, maxInline)
	for i := range t.slots.Items {
		if i%batchSize == 0 && t.used > 0 {
			for ahead := range min(batchSize, len(t.slots.Items)-i) {
				t.fetch(&t.slots.Items[i+ahead])
			}
		}
		s := &t.slots.Items[i]
		switch tag := s.state & tagMask; tag {
		case 0:
			continue
		case longKey:
			t.emit(t.longKey(s), s.state>>tagBits)
		default:
			binary.LittleEndian.PutUint64(inline, s.low)
			binary.LittleEndian.PutUint64(inline[8:], s.high)
			t.emit(inline[:tag-1], s.state>>tagBits)
		}
		*s = slot{}
	}
	t.keys, t.used = 0, 0
	t.setMaxKeys()
}

// Free gives the memory back.
func (t *Table) Free() {
	t.slots.Free()
	t.arena.Free()
}
