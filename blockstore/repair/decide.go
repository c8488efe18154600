package repair

import (
	"slices"

	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
)

// seat is one member as it concerns one block.
type seat struct {
	peer    identity.PeerID
	health  ring.Health
	state   shelf.State
	full    bool
	leaving bool
}

// verdict is what one holder makes of one block.
type verdict struct {
	offerTo []identity.PeerID
	// betters, if set, are the peers whose confirmation lets this holder drop its copy.
	betters []identity.PeerID
	urgent  bool // one more loss would lose the block
	salvage bool // no copy is sound, so a new one must be pieced together
	waiting bool // a copy is arriving, or a silent peer's place will go to another
	// short is set if the block lacks copies and this holder is the one that counts it.
	short  bool
	copies int // that are sound; zero if this peer holds none
}

func (v verdict) settled() bool { return len(v.offerTo) == 0 && len(v.betters) == 0 && !v.waiting }

func (s seat) sound() bool { return s.health == ring.Alive && s.state == shelf.Sound }

// decide takes the members in the block's order, in which those that are leaving come last.
func decide(seats []seat, self identity.PeerID, replication int) (v verdict) {
	var sound, damaged []identity.PeerID
	staying := 0
	for _, s := range seats {
		if !s.leaving {
			staying++
		}
		if s.sound() {
			sound = append(sound, s.peer)
		} else if s.health == ring.Alive && s.state == shelf.Damaged {
			damaged = append(damaged, s.peer)
		}
	}
	holders := slices.Concat(sound, damaged)
	if !slices.Contains(holders, self) {
		return v
	}
	v.short = len(sound) < min(replication, staying) && holders[0] == self
	v.copies = len(sound)
	v.salvage = len(sound) == 0
	v.urgent = len(sound) <= 1 && replication > 1

	// A silent peer keeps its place, so that a reboot moves no data, unless the block cannot afford to wait.
	places, reserved := replication, 0
	for _, s := range seats {
		switch {
		case s.leaving:
		case s.health == ring.Silent && !v.urgent && places > 0:
			places, reserved = places-1, reserved+1
		case s.health != ring.Alive || s.full && s.state != shelf.Sound && s.state != shelf.Arriving:
		case places > 0:
			places--
			if s.state == shelf.Arriving {
				v.waiting = true
			} else if s.state != shelf.Sound {
				v.offerTo = append(v.offerTo, s.peer)
			}
		case reserved > 0:
			reserved--
			v.waiting = v.waiting || s.state != shelf.Sound
		}
	}

	rank := slices.IndexFunc(seats, func(s seat) bool { return s.peer == self })
	var before []identity.PeerID
	for _, s := range seats[:min(rank, staying)] {
		if s.sound() {
			before = append(before, s.peer)
		}
	}
	// Only a peer that is leaving ranks after all that stay, and so can drop when those are too few.
	if needed := min(replication, staying); len(before) >= needed {
		v.betters = before[:needed]
	} else if seats[rank].leaving {
		v.waiting = true
	}
	return v
}
