package coding

import (
	"bytes"
	"testing"
	"time"

	"github.com/starling/starling/ring/ringtest"
)

func FuzzKeys(f *testing.F) {
	f.Add("a", "a\x00", int64(-1), int64(255), 0.5, -0.5, uint8(0b0110))
	f.Add("", "\xff", int64(-1<<63), int64(0), 0.0, 1e300, uint8(0b11000000))
	c, err := ForKeys[tuple]()
	ringtest.Must(f, err)
	f.Fuzz(func(t *testing.T, s, otherS string, i, otherI int64, x, otherX float64, differing uint8) {
		// Each bit makes one field differ, so that every field gets to decide.
		build := func(bits uint8) tuple {
			text := func(bit int) string { return []string{s, otherS}[bits>>bit&1] }
			number := func(bit int) int64 { return []int64{i, otherI}[bits>>bit&1] }
			return tuple{text(0), text(1), number(2), []float64{x, otherX}[bits>>3&1], []int16{int16(number(4)), 0}[:uint64(number(4))%3],
				uint64(number(5)), time.Unix(number(6)>>8, number(6)&0xff), []byte(text(7))}
		}
		a, b := build(0), build(differing)
		encoded := c.Append(nil, &b)
		if got, want := bytes.Compare(c.Append(nil, &a), encoded), a.compare(b); got != want {
			t.Fatalf("the keys compare as %d, and their bytes as %d", want, got)
		}
		if c.Decode(encoded, &a, new(Arena)); a.compare(b) != 0 {
			t.Fatalf("%#v came back as %#v", b, a)
		}
	})
}

func FuzzValues(f *testing.F) {
	f.Add("\r\n\xf5", "\x00\x01", int64(10))
	f.Fuzz(func(t *testing.T, a, b string, n int64) {
		roundTrip(t, tree{a, []tree{{label: b, next: &tree{label: a}}}, nil}, tree{label: b})
		roundTrip(t, map[string][]int64{a: {n, -n}, b: nil})
		roundTrip(t, a, b)
	})
}
