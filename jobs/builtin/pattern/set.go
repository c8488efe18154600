package pattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// set is some characters, as ranges in order that do not touch. Spelling every class out as one leaves nothing to an
// engine's own idea of a letter, a space or a change of case.
type set []span

type span struct{ first, last rune }

// spans makes a set from the first and last character of each range, which must be in order.
func spans(ends string) (s set) {
	for pair := range slices.Chunk([]rune(ends), 2) {
		s = append(s, span{pair[0], pair[1]})
	}
	return s
}

func fromTables(tables ...*unicode.RangeTable) (s set) {
	add := func(first, last, stride rune) {
		if stride == 1 {
			s = append(s, span{first, last})
			return
		}
		for r := first; r <= last; r += stride {
			s = append(s, span{r, r})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return s.union(nil)
}

func (s set) holds(r rune) bool {
	return slices.ContainsFunc(s, func(in span) bool { return in.first <= r && r <= in.last })
}

func (s set) union(other set) (merged set) {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	for _, next := range all {
		if end := len(merged) - 1; end >= 0 && next.first <= merged[end].last+1 {
			merged[end].last = max(merged[end].last, next.last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (s set) inverse() (gaps set) {
	var next rune
	for _, in := range slices.Concat(s, set{{first: unicode.MaxRune + 1}}) {
		if next < in.first {
			gaps = append(gaps, span{next, in.first - 1})
		}
		next = in.last + 1
	}
	return gaps
}

func (s set) intersect(other set) set { return s.inverse().union(other.inverse()).inverse() }

// withCases is the few thousand characters that have another case, in order.
var withCases = sync.OnceValue(func() (all []rune) {
	for r := range rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi + 1) {
		if unicode.SimpleFold(r) != r {
			all = append(all, r)
		}
	}
	return all
})

// folded adds the other cases of the characters up to limit, as far as they are within it too.
func (s set) folded(limit rune) set {
	var others set
	for _, in := range s {
		from, _ := slices.BinarySearch(withCases(), in.first)
		for _, r := range withCases()[from:] {
			if r > min(in.last, limit) {
				break
			}
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				if other <= limit && (other < in.first || other > in.last) {
					others = append(others, span{other, other})
				}
			}
		}
	}
	return s.union(others)
}

// term matches one character of the set.
func (s set) term() term {
	if len(s) == 0 {
		s = spans("\n\n") // which no line holds
	}
	var ranges strings.Builder
	for _, in := range s {
		fmt.Fprintf(&ranges, `\x{%x}-\x{%x}`, in.first, in.last)
	}
	t := term{syntax: "[" + ranges.String() + "]"}
	// A search for bytes would find an LF between lines, and would miss the bad UTF-8 that U+FFFD matches.
	if only := s[0].first; only == s[len(s)-1].last && only != '\n' && only != utf8.RuneError && utf8.ValidRune(only) {
		t.needle, t.literal = string(only), true
	}
	return t
}
