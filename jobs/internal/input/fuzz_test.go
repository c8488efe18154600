package input

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/glob"
)

// Splits give each record of a file once, wherever they are cut.
func FuzzSplits(f *testing.F) {
	f.Add("\ufeffa\r\nb\r\rc\n", "", false, false, uint16(4), uint16(5), uint8(2))
	f.Add("xababa\nabab", "aba", true, true, uint16(2), uint16(4), uint8(0))
	f.Fuzz(func(t *testing.T, content, delimiter string, untouched, offsets bool, first, second uint16, batch uint8) {
		format := jobs.Input{Delimiter: delimiter, Untouched: untouched, Offsets: offsets}
		// The twin is a regexp, which takes only UTF-8.
		if len(content) < 2 || format.Validate() != nil || isUTF16([]byte(content)) || !utf8.ValidString(delimiter) || strings.ContainsRune(delimiter, utf8.RuneError) {
			return
		}
		cuts := []int{1 + int(first)%(len(content)-1), 1 + int(second)%(len(content)-1)}
		slices.Sort(cuts)
		reader := NewReader(&inline{}, format)
		reader.lines = newLineReader(1+int(batch), len(content))
		got, err := readSplits(t, reader, "f", content, slices.Compact(cuts)...)
		if want := strings.Join(naiveRecords(format, content), ""); err != nil || got != want {
			t.Fatalf("cut at %v: got %q and %v, want %q", cuts, got, err, want)
		}
	})
}

// A search passes over no directory that holds a match.
func FuzzPruning(f *testing.F) {
	f.Add("{a/b,c}/*/[d-f]", "a/b/x/e")
	f.Add("a/**/?", "a/b/c/d")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if strings.Contains(pattern+name, "\x00") || !fs.ValidPath(name) || !fs.ValidPath(pattern) || glob.Check(pattern) != nil || !doublestar.ValidatePattern(pattern) ||
			!glob.Match(pattern, name) {
			return
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			// The library lets a class match a slash, and Hadoop does not.
			if !mayMatchBelow(pattern, dir) && !strings.Contains(pattern, "[") {
				t.Fatalf("%q is passed over", dir)
			}
		}
	})
}
