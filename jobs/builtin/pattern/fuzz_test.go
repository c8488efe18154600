package pattern

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/ring/errs"
)

// The needle, the sieve and the choice of engine change no match.
func FuzzShortCuts(f *testing.F) {
	f.Add(`(?i)\bé(a|b)+[^a-c&&\w]?\d{2,}$`, "x éab 12\n\xa9éB34", uint8(1))
	f.Add(`(?<n>.)\Qa.\E\k<n>|\p{IsGreek}\x41(?<!b)`, "za.z λA", uint8(0))
	f.Add(`a€`, "a€a\xe2\x82", uint8(0))
	f.Fuzz(func(t *testing.T, java, text string, group uint8) {
		quick, err := Compile(java, int(group%3))
		if err != nil {
			if !errors.Is(err, errs.Invalid) {
				t.Fatal(err)
			}
			return
		}
		quick.backtracking.MatchTimeout = 100 * time.Millisecond
		lines := jobs.Lines(text + "\n")
		want, err := (&Pattern{group: quick.group, backtracking: quick.backtracking}).Find(lines, jobs.Keys{})
		got, slow := quick.Find(lines, jobs.Keys{})
		if err == nil && slow == nil && !slices.Equal(got.Bounds, want.Bounds) {
			t.Fatalf("the matches are at %v, not %v", got.Bounds, want.Bounds)
		}
	})
}

// sharedSyntax is some of what Java and Go read alike.
var sharedSyntax = regexp.MustCompile(`^(?:[a-z0-9 é€|()*+?^$]|\\[dw.]|\[\^?[a-z]-[a-z]\]|\{[1-9](?:,[1-9]?)?\})*$`)

func FuzzAgainstRegexp(f *testing.F) {
	f.Add(`(a|ab)+?[^a-c]\d{2,}€$`, "abz12€\naab")
	f.Fuzz(func(t *testing.T, expression, text string) {
		reference, err := regexp.Compile(expression)
		if err != nil || !sharedSyntax.MatchString(expression) || strings.Contains(expression, "(?") {
			return
		}
		p, err := Compile(expression, 0)
		if err != nil || p.linear == nil { // Java repeats and places empty matches otherwise
			return
		}
		var want []string
		for line := range strings.SplitSeq(text, "\n") {
			want = append(want, reference.FindAllString(line, -1)...)
		}
		if got := matches(t, p, text); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
