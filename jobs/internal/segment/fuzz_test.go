package segment

import (
	"bytes"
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

// Lines of the text are runs, and its words are their keys.
func FuzzMerge(f *testing.F) {
	f.Add("abcdef abcdefg\nabcdef\x00 abcdef\n a")
	f.Fuzz(func(t *testing.T, text string) {
		var runs [][]string
		for run := range strings.SplitSeq(text, "\n") {
			runs = append(runs, slices.Sorted(strings.SplitSeq(run, " ")))
		}
		stream, segments := write(t, runs...)
		if got, err := merge(t, stream, segments); err != nil || !slices.Equal(got, slices.Sorted(slices.Values(slices.Concat(runs...)))) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
