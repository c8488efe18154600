package tally

import (
	"encoding/binary"

	"github.com/starling/starling/jobs/internal/memory"
)

// growth is large because moving keys costs a miss each, and small enough that a table stays near its keys' size.
const growth = 4

func (t *Table) makeRoom() {
	size := len(t.slots.Items)
	switch {
	case size == t.maxSlots || t.maxKeys == 0:
		t.Drain()
	case size*growth > t.maxSlots/2: // The old slots and the new are held together for a moment.
		t.resize(t.maxSlots)
	default:
		t.resize(size * growth)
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

// setMaxKeys keeps the table sparse while it can grow, as a key away from its home costs a mispredicted branch.
func (t *Table) setMaxKeys() {
	size := len(t.slots.Items)
	if t.maxKeys = size / 3; size == t.maxSlots {
		t.maxKeys = size / 4 * 3
	}
}

// Drain emits every count, in no particular order, and empties the table.
func (t *Table) Drain() {
	inline := make([]byte, maxInline)
	for i := range t.slots.Items {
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
