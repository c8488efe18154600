package sorter

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func randomText(random *rand.Rand, alphabet string, maxLength int) string {
	text := make([]byte, random.IntN(maxLength+1))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

var keyShapes = map[string]func(random *rand.Rand, i int) string{
	"random":        func(r *rand.Rand, _ int) string { return randomText(r, "abcdefghijklmnop\x80\xff", 20) },
	"zeros":         func(r *rand.Rand, _ int) string { return randomText(r, "\x00\x00\x00\x01", 18) },
	"common prefix": func(r *rand.Rand, _ int) string { return strings.Repeat("x", 200) + randomText(r, "xy", 12) },
	"sorted":        func(_ *rand.Rand, i int) string { return strconv.Itoa(1e9 + i) },
	"equal":         func(*rand.Rand, int) string { return "one and the same key" },
	// Each pass splits off only a few of these, which is what maxLevels is for.
	"staircase": func(r *rand.Rand, _ int) string { return strings.Repeat("a", r.IntN(40*maxLevels)) + "b" },
}

func TestSortMatchesNaiveTwin(t *testing.T) {
	backwards := func(a, b []byte) int { return bytes.Compare(b, a) }
	orders := []Order{
		{Partitions: 1},
		{Partitions: 5},
		{Partitions: 3, Partition: func(key []byte, n int) int { return len(key) % n }, Compare: backwards},
		{Partitions: 4, Cuts: [][]byte{[]byte("1000000500"), []byte("c"), []byte("c")}},
	}
	for name, shape := range keyShapes {
		for seed := range uint64(12) {
			random, order := rand.New(rand.NewPCG(seed, 1)), orders[seed%4]
			buffer := NewBuffer(8 << 20)
			keys := make([]string, []int{20, 300, 4000}[seed%3])
			want := make([][]string, order.Partitions)
			for i := range keys {
				keys[i] = shape(random, i)
				buffer.Add([]byte(keys[i]), []byte(strconv.Itoa(i)))
				p := naivePartition(order, []byte(keys[i]))
				want[p] = append(want[p], keys[i])
			}
			partitions, err := buffer.Drain(order)
			if err != nil {
				t.Fatal(err)
			}
			for p, records := range partitions {
				var got []string
				for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
					if i, _ := strconv.Atoi(string(value)); keys[i] != string(key) {
						t.Fatalf("%s, seed %d: value %s has the wrong key", name, seed, value)
					}
					got = append(got, string(key))
				}
				if slices.Sort(want[p]); order.Compare != nil {
					slices.Reverse(want[p])
				}
				if !slices.Equal(got, want[p]) {
					t.Fatalf("%s, seed %d: partition %d differs", name, seed, p)
				}
			}
			buffer.Free()
		}
	}
}

func naivePartition(order Order, key []byte) int {
	if order.Partition != nil {
		return order.Partition(key, order.Partitions)
	}
	if order.Cuts == nil {
		return hashPartition(key, order.Partitions)
	}
	return len(slices.DeleteFunc(slices.Clone(order.Cuts), func(cut []byte) bool { return bytes.Compare(cut, key) > 0 }))
}

func TestOnlyAnEmptyBufferTakesMoreThanItsLimit(t *testing.T) {
	buffer := NewBuffer(1000)
	defer buffer.Free()
	if !buffer.Add(make([]byte, 5000), nil) || buffer.Add([]byte("a"), nil) {
		t.Error("want the large record taken and the next refused")
	}
}
