package segment

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/ring/errs"
)

func write(t *testing.T, runs ...[]string) ([]byte, []Segment) {
	t.Helper()
	var stream bytes.Buffer
	var segments []Segment
	writer := NewWriter(&stream)
	for _, keys := range runs {
		for _, key := range keys {
			writer.Add([]byte(key), []byte("of "+key))
		}
		segments = append(segments, writer.End())
	}
	if err := writer.Flush(); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes(), segments
}

func merge(t *testing.T, stream []byte, segments []Segment) (keys []string, err error) {
	t.Helper()
	var readers []*Reader
	for _, segment := range segments {
		readers = append(readers, NewReader(bytes.NewReader(stream[segment.Offset:]), segment, func(cause error) { err = cause }))
	}
	merger := Merge(readers, nil)
	for key, value, ok := merger.Next(); ok; key, value, ok = merger.Next() {
		if string(value) != "of "+string(key) {
			t.Fatalf("key %q came with value %q", key, value)
		}
		keys = append(keys, string(key))
	}
	return keys, err
}

func TestMergeMatchesNaiveTwin(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		runs := make([][]string, random.IntN(12))
		for i := range runs {
			for range random.IntN(1 << random.IntN(11)) {
				fill := []string{"\x00", "\xff", "a"}[random.IntN(3)]
				runs[i] = append(runs[i], strings.Repeat(fill, random.IntN(1<<random.IntN(10)))+"ab"[random.IntN(3):])
			}
			slices.Sort(runs[i])
		}
		stream, segments := write(t, runs...)
		got, err := merge(t, stream, segments)
		if want := slices.Sorted(slices.Values(slices.Concat(runs...))); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: the merge differs (error: %v)", seed, err)
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	stream, segments := write(t, []string{"a", "b", "c"})
	for bit := range 8 * len(stream) {
		flipped := bytes.Clone(stream)
		flipped[bit/8] ^= 1 << (bit % 8)
		if keys, err := merge(t, flipped, segments); len(keys) > 0 || !errors.Is(err, errs.Corrupt) {
			t.Fatalf("bit %d flipped: got %q, %v", bit, keys, err)
		}
	}

	stream, segments = write(t, []string{strings.Repeat("a", frameSize), strings.Repeat("b", frameSize)})
	swapped := slices.Concat(stream[len(stream)/2:], stream[:len(stream)/2])
	if _, err := merge(t, swapped, segments); !errors.Is(err, errs.Corrupt) {
		t.Errorf("two sound frames swapped: got %v", err)
	}
}

func TestKeysThatShareMoreThanACodeCanCount(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	runs := make([][]string, 5)
	for i := range runs {
		for range 40 {
			runs[i] = append(runs[i], strings.Repeat("a", (columns-2)*columnSize+random.IntN(4*columnSize))+"\x00ab"[random.IntN(4):])
		}
		slices.Sort(runs[i])
	}
	stream, segments := write(t, runs...)
	got, err := merge(t, stream, segments)
	if want := slices.Sorted(slices.Values(slices.Concat(runs...))); err != nil || !slices.Equal(got, want) {
		t.Fatalf("the merge differs (error: %v)", err)
	}
}
