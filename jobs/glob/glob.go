// Package glob matches file patterns, and bounds their braces, which can make a short pattern stand for more than any
// machine could try.
package glob

import (
	"iter"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/starling/starling/ring/errs"
)

const (
	// MaxChoices has room for every hour of ten years, as {years}/{months}/{days}/{hours}.
	MaxChoices = 100_000
	// MaxBraces bounds the depth of a match, which copies the pattern at each pair.
	MaxBraces = 256
)

// IsPattern reports whether a path holds a character that is special in a pattern.
func IsPattern(path string) bool { return strings.ContainsAny(path, `*?[{\`) }

// Match reports whether a pattern matches a path. A malformed pattern matches none.
func Match(pattern, name string) bool {
	// Once a name has ended, the library sees only some of the ways in which the rest of a pattern can be empty, and
	// "log*{,.gz}" would miss "log". So both get an end that no name holds. That would spoil a last "**".
	matched, _ := doublestar.Match(pattern+"\x00", name+"\x00")
	if !matched && strings.Contains(pattern, "**") {
		matched, _ = doublestar.Match(pattern, name)
	}
	return matched
}

// class may hold braces and commas, which are plain characters there.
var class = regexp.MustCompile(`(?s)^\[[!^]?\]?(?:\\.|[^\]\\])*\]`)

// punctuation yields the place of each brace and comma, and which it is.
func punctuation(pattern string) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		unclosed := false // Then no later class closes either, and searching again for each would take quadratic time.
		for at := 0; at < len(pattern); at++ {
			switch mark := pattern[at]; mark {
			case '\\':
				at++
			case '[':
				if !unclosed {
					size := len(class.FindString(pattern[at:]))
					at, unclosed = at+max(size-1, 0), size == 0
				}
			case '{', ',', '}':
				if !yield(at, mark) {
					return
				}
			}
		}
	}
}

// Check fails if a pattern is over a limit. It must pass before the pattern is matched or spread.
func Check(pattern string) error {
	// A group's choices are those of its finished alternatives, and those of the one being read.
	type group struct{ finished, current int }
	open, pairs := []group{{0, 1}}, 0
	for _, mark := range punctuation(pattern) {
		switch last := &open[len(open)-1]; {
		case mark == '{':
			if open, pairs = append(open, group{0, 1}), pairs+1; pairs > MaxBraces {
				return errs.Invalid.New("%.40s...: a pattern may have at most %d pairs of braces", pattern, MaxBraces)
			}
		case len(open) == 1:
		case mark == ',':
			*last = group{last.finished + last.current, 1}
		default:
			open = open[:len(open)-1]
			outer := &open[len(open)-1]
			if outer.current *= last.finished + last.current; outer.current > MaxChoices {
				return errs.Invalid.New("%.40s...: the braces of a pattern may give at most %d choices", pattern, MaxChoices)
			}
		}
	}
	return nil
}

// Spread turns "{a/b,c}/d" into "a/b/d" and "c/d", so that each slash divides the whole pattern. It leaves the braces
// that hold no slash.
func Spread(pattern string) iter.Seq[string] {
	return func(yield func(string) bool) { spread(pattern, false, yield) }
}

// SpreadFirst is Spread only as far as it takes for the first slash to divide the whole pattern.
func SpreadFirst(pattern string) iter.Seq[string] {
	return func(yield func(string) bool) { spread(pattern, true, yield) }
}

func spread(pattern string, firstOnly bool, yield func(string) bool) (more bool) {
	var cuts []int // the outermost opening brace, and its commas
	depth := 0
	for i, mark := range punctuation(pattern) {
		switch {
		case depth == 0 && firstOnly && strings.Contains(pattern[:i], "/"):
			return yield(pattern)
		case mark == '{' && depth == 0:
			cuts, depth = []int{i}, 1
		case mark == '{':
			depth++
		case mark == ',' && depth == 1:
			cuts = append(cuts, i)
		case mark == '}' && depth > 0:
			if depth--; depth > 0 || !strings.Contains(pattern[cuts[0]:i], "/") {
				continue
			}
			for n, end := range append(cuts[1:], i) {
				if !spread(pattern[:cuts[0]]+pattern[cuts[n]+1:end]+pattern[i+1:], firstOnly, yield) {
					return false
				}
			}
			return true
		}
	}
	return yield(pattern)
}
