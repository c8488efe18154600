package repair

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
)

var seatKinds = map[rune]seat{
	'S': {state: shelf.Sound}, '-': {}, 'D': {state: shelf.Damaged}, 'A': {state: shelf.Arriving},
	'f': {full: true}, 'F': {state: shelf.Sound, full: true}, 'z': {health: ring.Silent}, 'x': {health: ring.Gone},
	'L': {state: shelf.Sound, leaving: true}, 'l': {leaving: true},
}

// seatsOf names the peers a, b, c and so on.
func seatsOf(kinds string) (seats []seat) {
	for i, kind := range kinds {
		s := seatKinds[kind]
		s.peer = identity.PeerID(rune('a' + i))
		seats = append(seats, s)
	}
	return seats
}

func peers(names string) (ids []identity.PeerID) {
	for _, name := range names {
		ids = append(ids, identity.PeerID(name))
	}
	return ids
}

func TestDecide(t *testing.T) {
	for _, test := range []struct {
		name, seats string
		self        identity.PeerID
		want        verdict
	}{
		{"in place", "SSS-", "a", verdict{}},
		{"not a holder", "SS--", "d", verdict{}},
		{"fewer peers than copies", "SS", "a", verdict{}},
		{"a new owner", "S-SS", "d", verdict{offerTo: peers("b")}},
		{"surplus", "SSSS", "d", verdict{betters: peers("abc")}},
		{"damaged surplus", "SSSD", "d", verdict{betters: peers("abc")}},
		{"damaged owner", "SDS-", "b", verdict{offerTo: peers("b")}},
		{"no sound copy", "DD-", "a", verdict{offerTo: peers("abc"), urgent: true, salvage: true, short: true}},
		{"arriving", "SASS", "d", verdict{waiting: true}},
		{"silent owner", "SzS-", "a", verdict{waiting: true, short: true}},
		{"only the first holder counts", "SzS-", "c", verdict{waiting: true}},
		{"silent owner with a stand-in", "SzSS", "d", verdict{}},
		{"silent owner with nobody to stand in", "SzS", "a", verdict{short: true}},
		{"last copy", "Szz--", "a", verdict{offerTo: peers("de"), urgent: true, short: true}},
		{"gone owner", "SxS-", "a", verdict{offerTo: peers("d"), short: true}},
		{"full owner", "SfS-", "a", verdict{offerTo: peers("d"), short: true}},
		{"full holder", "SFS-", "a", verdict{}},
		{"leaving", "SS-L", "d", verdict{offerTo: peers("c"), waiting: true}},
		{"drained", "SSSL", "d", verdict{betters: peers("abc")}},
		{"leaving too few peers", "SSL", "c", verdict{betters: peers("ab")}},
		{"leaving with a dead peer", "SSxL", "d", verdict{waiting: true}},
		{"one leaver does not count on another", "SS-LL", "e", verdict{offerTo: peers("c"), waiting: true}},
		{"nothing for a leaver", "SSl", "a", verdict{}},
	} {
		if test.name != "not a holder" {
			test.want.copies = strings.Count(test.seats, "S") + strings.Count(test.seats, "F") + strings.Count(test.seats, "L")
		}
		if got := decide(seatsOf(test.seats), test.self, 3); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", test.name, got, test.want)
		}
	}
}

// All holders act at once on the same survey, which is the worst case for dropping.
func TestHoldersConvergeWithoutLosingCopies(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	drops := 0
	for range 5000 {
		kinds := []byte("S")
		for range random.IntN(8) {
			kinds = slices.Insert(kinds, random.IntN(len(kinds)+1), "SS--Dfx"[random.IntN(7)])
		}
		seats, replication := seatsOf(string(kinds)), 1+random.IntN(4)
		for range 2 { // one round to copy, and one to drop
			before := slices.Clone(seats)
			for i, s := range before {
				v := decide(before, s.peer, replication)
				for _, peer := range v.offerTo {
					seats[peer[0]-'a'].state = shelf.Sound
				}
				if v.betters != nil {
					seats[i].state = shelf.Missing
					drops++
				}
			}
			left := len(slices.DeleteFunc(slices.Clone(seats), func(s seat) bool { return !s.sound() }))
			if left < min(replication, strings.Count(string(kinds), "S")) {
				t.Fatalf("%s with replication %d is down to %d copies", kinds, replication, left)
			}
		}
		able := slices.DeleteFunc(slices.Clone(seats), func(s seat) bool { return s.full || s.health != ring.Alive })
		for rank, s := range able {
			if s.sound() != (rank < replication) || !decide(seats, s.peer, replication).settled() {
				t.Fatalf("%s with replication %d ends as %+v", kinds, replication, seats)
			}
		}
	}
	if drops == 0 {
		t.Error("no copy was ever dropped")
	}
}

func TestPaceSavesNothingUpWhileIdle(t *testing.T) {
	p := pace{rate: 100}
	for _, now := range []time.Time{time.Unix(0, 0), time.Unix(3600, 0)} {
		got := []time.Duration{p.book(now, 200), p.book(now, 100), p.book(now.Add(time.Second), 100)}
		if !slices.Equal(got, []time.Duration{0, 2 * time.Second, 2 * time.Second}) {
			t.Errorf("the waits are %v", got)
		}
	}
}
