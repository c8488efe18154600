package segment

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"
)

// A segment gives back its records. If any byte has changed it fails, having given only sound ones.
func FuzzSegment(f *testing.F) {
	f.Add("a,b,,c", uint16(1), uint(0), []byte{}, uint16(0))
	f.Add("a,b,c", uint16(frameSize/2), uint(frameSize+30), []byte{1}, uint16(0))
	f.Add("a,b", uint16(200), uint(0), []byte{}, uint16(1))
	f.Fuzz(func(t *testing.T, list string, stretch uint16, at uint, flips []byte, lost uint16) {
		keys := strings.Split(list[:min(len(list), 64)], ",")
		for i, key := range keys {
			keys[i] = strings.Repeat(key, int(stretch)%frameSize)
		}
		slices.Sort(keys)
		written, segments := write(t, keys)
		stream := bytes.Clone(written)
		for i, flip := range flips {
			stream[(at+uint(i))%uint(len(stream))] ^= flip
		}
		stream = stream[:max(0, len(stream)-int(lost))]
		got, err := merge(t, stream, segments)
		if sound := bytes.Equal(stream, written); sound != (err == nil) || sound && len(got) != len(keys) || !slices.Equal(got, keys[:len(got)]) {
			t.Fatalf("%d of %d records came from a stream whose soundness is %t, with %v", len(got), len(keys), sound, err)
		}
	})
}

func FuzzPrefix(f *testing.F) {
	f.Add([]byte("a"), []byte("a\x00"))
	f.Add([]byte("12345678"), []byte("12345679"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		x, y := PrefixOf(a), PrefixOf(b)
		if (x != y || x.Whole()) && cmp.Compare(x, y) != bytes.Compare(a, b) {
			t.Fatalf("the prefixes %x and %x compare otherwise than their keys", x, y)
		}
	})
}
