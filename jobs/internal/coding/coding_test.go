package coding

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/ring/ringtest"
)

type tuple struct {
	s    string
	down string `jobs:"desc"`
	i    int64
	f    float64 `jobs:"desc"`
	list []int16
	u    uint64
	t    time.Time
	tail []byte
}

func (a tuple) compare(b tuple) int {
	return cmp.Or(cmp.Compare(a.s, b.s), cmp.Compare(b.down, a.down), cmp.Compare(a.i, b.i), cmp.Compare(b.f, a.f),
		slices.Compare(a.list, b.list), cmp.Compare(a.u, b.u), a.t.Compare(b.t), bytes.Compare(a.tail, b.tail))
}

// vary changes some of the fields, so that a comparison often gets as far as the last.
func vary(r *rand.Rand, v tuple) tuple {
	text := func() (s string) {
		for range r.IntN(4) {
			s += []string{"\x00", "\x01", "\xff", "a"}[r.IntN(4)]
		}
		return s
	}
	number := func() int64 { return int64(r.Uint64()) >> r.IntN(64) }
	floats := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, r.NormFloat64(), math.Float64frombits(r.Uint64())}
	for _, change := range []func(){
		func() { v.s = text() }, func() { v.down = text() }, func() { v.i = number() }, func() { v.f = floats[r.IntN(len(floats))] },
		func() { v.list = []int16{int16(r.IntN(3) - 1), int16(number())}[:r.IntN(3)] }, func() { v.u = uint64(number()) },
		func() { v.t = time.Unix(number()>>30, r.Int64N(2)) }, func() { v.tail = []byte(text()) },
	} {
		if r.IntN(4) == 0 {
			change()
		}
	}
	return v
}

func TestKeysSortAsTheirBytes(t *testing.T) {
	c, err := ForKeys[tuple]()
	ringtest.Must(t, err)
	r := rand.New(rand.NewPCG(1, 2))
	var a, decoded tuple
	var arena Arena
	for range 50_000 {
		b := vary(r, a)
		x, y := c.Append(nil, &a), c.Append(nil, &b)
		if got, want := bytes.Compare(x, y), a.compare(b); got != want {
			t.Fatalf("%#v and %#v compare as %d, and their bytes as %d", a, b, want, got)
		}
		if c.Decode(y, &decoded, &arena); decoded.compare(b) != 0 {
			t.Fatalf("%#v came back as %#v", b, decoded)
		}
		if got, want := bytes.HasPrefix(y, c.Prefix(x, 2, &decoded, &arena)), a.s == b.s && a.down == b.down; got != want {
			t.Fatalf("%#v and %#v share a prefix: %t", a, b, got)
		}
		a = b
	}
}

type tree struct {
	label    string
	children []tree
	next     *tree
}

type stamped struct {
	time.Time
	note string
}

func roundTrip[T any](t *testing.T, values ...T) {
	t.Helper()
	c, err := ForValues[T]()
	ringtest.Must(t, err)
	var one T
	var arena Arena
	var reader LineReader
	var got []T
	for _, v := range values {
		line := AppendLine(nil, []byte("\xef\xbb\xbf\n\r\xf5\x8a"), c.Append(nil, &v))
		key, value := reader.Cut(line[:len(line)-1])
		if bytes.ContainsAny(line[:len(line)-1], "\r\n") || line[0] >= 0x80 || string(key) != "\xef\xbb\xbf\n\r\xf5\x8a" {
			t.Errorf("the line %q gave the key %q", line, key)
		}
		c.Decode(value, &one, &arena)
		got = append(got, one)
	}
	if !reflect.DeepEqual(got, values) {
		t.Errorf("got %v, want %v", got, values)
	}
}

func TestValuesComeBackAndCanBeKept(t *testing.T) {
	roundTrip(t, "a\x00\n", "", strings.Repeat("long", chunkSize), "b")
	roundTrip(t, math.MinInt64, -1, 0, 10, 13, math.MaxInt64)
	roundTrip[int8](t, -128, 127)
	roundTrip[float32](t, -1.5, math.MaxFloat32)
	roundTrip(t, true, false)
	roundTrip(t, struct{}{})
	roundTrip(t, [2][]byte{{0, 0}, {1}}, [2][]byte{})
	roundTrip(t, []string{"a", "", "\x00"}, []string{"b"}, nil)
	roundTrip(t, map[string][]int{"a": {1}, "b": {2, 3}}, map[string][]int{})
	roundTrip(t, tree{"a", []tree{{label: "b"}, {next: &tree{label: "c"}}}, nil}, tree{})
	roundTrip(t, netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("::1"))
	roundTrip(t, stamped{time.Unix(1, 2).UTC(), "kept"})
	roundTrip(t, big.NewInt(-1<<62), nil)
}

func TestTypesThatCannotBeEncodedAreNamed(t *testing.T) {
	_, asKey := ForKeys[struct{ m map[int]int }]()
	_, asValue := ForValues[[]struct{ f func() }]()
	_, tagged := ForKeys[struct {
		n int `jobs:"down"`
	}]()
	for says, err := range map[string]error{"has no order": asKey, "func() cannot": asValue, `jobs:"down"`: tagged} {
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestColumns(t *testing.T) {
	type inner struct {
		ok   bool
		wait time.Duration
	}
	v := struct {
		s      string
		none   struct{}
		in     inner
		floats []float64
		raw    []byte
		at     time.Time
		p, q   *uint8
		m      map[string]int
		pair   [2]int8
		small  float32
	}{"é", struct{}{}, inner{true, time.Second}, []float64{0.1, 1e6, 1e21, -1e-7}, []byte("raw"), time.Unix(0, 0).UTC(), new(uint8(7)), nil, map[string]int{"b": 2, "a": -1}, [2]int8{-1, 2}, 0.1}
	const want = "é\ttrue\t1s\t0.1,1000000,1e+21,-1e-07\traw\t1970-01-01T00:00:00Z\t7\t\tmap[a:-1 b:2]\t-1,2\t0.1\t"
	if got := columnsOf(v); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEmbeddedFieldDoesNotHideTheOthers(t *testing.T) {
	type visit struct {
		time.Time
		page string
	}
	if got, want := columnsOf(visit{time.Unix(0, 0).UTC(), "/birds"}), "1970-01-01T00:00:00Z\t/birds\t"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func columnsOf[T any](v T) string { return string(Columns[T]()(nil, &v)) }
