package glob_test

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/starling/starling/jobs/glob"
)

// The choices of a pattern that passes are few enough, and match just what it does.
func FuzzSpread(f *testing.F) {
	f.Add("{a/b,c}/{d,e}", "a/b/e")
	f.Add(`{a\,/,{b/?,[,}]}}x`, "}x")
	f.Add("[{]a/b[}]", "{a/b}")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		// Taking braces away can join two stars, which the library reads by rules of its own.
		if glob.Check(pattern) != nil || !doublestar.ValidatePattern(pattern) || strings.Count(pattern, "*") > 1 {
			return
		}
		choices, matched := 0, false
		for choice := range glob.Spread(pattern) {
			if choices++; choices > glob.MaxChoices {
				t.Fatal("there are too many choices")
			}
			matched = matched || glob.Match(choice, name)
		}
		if want := glob.Match(pattern, name); matched != want {
			t.Fatalf("the pattern gives %t, and its choices %t", want, matched)
		}
	})
}
