package tally

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/starling/starling/jobs"
)

func TestCountsMatchAMap(t *testing.T) {
	var grew, drainedEarly, filledArena bool
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		// Zeros and shared prefixes make keys that differ only in length or at the very end.
		text := make([]byte, 1+random.IntN(1<<random.IntN(15)))
		for i := range text {
			text[i] = "\x00\x00ab\xff"[random.IntN(5)]
		}
		got, want := map[string]uint64{}, map[string]uint64{}
		table := New(1<<(8+random.IntN(14)), func(key []byte, count uint64) { got[string(key)] += count })
		for range 50 {
			keys := jobs.Keys{Text: text}
			for range random.IntN(300) {
				start := random.IntN(len(text))
				end := min(start+random.IntN(24), len(text))
				keys.Bounds = append(keys.Bounds, uint32(start), uint32(end))
				want[string(text[start:end])]++
			}
			table.Count(keys)
			filledArena = filledArena || table.maxKeys == 0
		}
		grew = grew || len(table.slots.Items) > firstSlots
		drainedEarly = drainedEarly || len(got) > 0
		table.Drain()
		table.Free()
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d: the counts differ", seed)
		}
	}
	if !grew || !drainedEarly || !filledArena {
		t.Fatalf("branches reached: grew %t, drained early %t, filled the arena %t", grew, drainedEarly, filledArena)
	}
}

func TestCountDoesNotAllocate(t *testing.T) {
	table := New(1<<20, func([]byte, uint64) {})
	defer table.Free()
	keys := jobs.Keys{Text: []byte("a key that is too long to be kept inline"), Bounds: []uint32{0, 1, 2, 5, 0, 40}}
	if allocations := testing.AllocsPerRun(100, func() { table.Count(keys) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestKeysThatHardlyRepeatGoByUntilTheyDo(t *testing.T) {
	const vocabulary, batches = 1 << 20, 4 << 10
	random := rand.New(rand.NewPCG(1, 1))
	counts, emitted := make([]int, vocabulary), 0
	table := New(1<<28, func(key []byte, count uint64) {
		counts[binary.LittleEndian.Uint32(key)] -= int(count)
		emitted++
	})
	defer table.Free()
	var halfway int
	for batch := range batches {
		var keys jobs.Keys
		for range 1000 {
			word, start := random.Uint32N(vocabulary), uint32(len(keys.Text))
			counts[word]++
			keys.Text, keys.Bounds = binary.LittleEndian.AppendUint32(keys.Text, word), append(keys.Bounds, start, start+4)
		}
		if table.Count(keys); batch == batches/2 {
			halfway = emitted
		}
	}
	if halfway == 0 || emitted > halfway {
		t.Errorf("%d keys went by in the first half and %d in the second; want some, and then none", halfway, emitted-halfway)
	}
	if table.Drain(); slices.ContainsFunc(counts, func(left int) bool { return left != 0 }) {
		t.Error("the counts differ")
	}
}
