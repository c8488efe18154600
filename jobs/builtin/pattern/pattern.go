// Package pattern finds the matches of one of Java's regular expressions in lines of text.
//
// A pattern is rewritten in terms that mean the same to Go's regexp, whose time is linear, and to regexp2, which
// backtracks. The second is used only where the first has no way to say what Java means.
package pattern

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/ring/errs"
)

const (
	// patience is for one match. It is ample for the longest line, unless the search is exponential.
	patience = 10 * time.Second
	// maxBacktracking is in words. It lets a group repeat about a million times.
	maxBacktracking = 8 << 20
)

// Pattern is for one goroutine at a time.
type Pattern struct {
	group int
	// needle is text that every match holds, and literal is set if a match is nothing more.
	needle  []byte
	literal bool
	// linear is nil if Go cannot match the pattern, and asciiOnly is set if it can only in ASCII text.
	linear       *regexp.Regexp
	sieve        *sieve
	asciiOnly    bool
	backtracking *regexp2.Regexp
	runes        []rune
	starts       []int // of each rune, and then the line's end
}

// Compile returns a pattern that reports one group of each match. Group 0 is the whole.
func Compile(java string, group int) (*Pattern, error) {
	p := &parser{text: []rune(java), names: map[string]int{}}
	whole := p.alternatives()
	if p.more() {
		p.fail("a ) closes nothing")
	}
	if p.err != nil {
		return nil, errs.Invalid.New("the pattern %.200q: %w", java, p.err)
	}
	if group < 0 || group > p.groups {
		return nil, errs.Invalid.New("the pattern %.200q has no group %d", java, group)
	}
	compiled := &Pattern{group: group, needle: []byte(whole.needle), literal: whole.literal && group == 0, asciiOnly: p.hasBoundary}
	var err error
	if compiled.backtracking, err = regexp2.Compile(whole.syntax, regexp2.OptionMaxBacktrackingStackSize(maxBacktracking)); err != nil {
		return nil, errs.Invalid.New("the pattern %.200q: %w", java, err)
	}
	compiled.backtracking.MatchTimeout = patience
	// Go passes over an empty match that touches the one before it, and Java does not.
	if !p.backtracks && !whole.maybeEmpty {
		compiled.linear, _ = regexp.Compile(whole.syntax) // It refuses counts over 1000, which the other takes.
	}
	if compiled.linear != nil {
		compiled.sieve, err = newSieve(whole.syntax)
	}
	return compiled, err
}

// Find returns the matches in each line that do not overlap, in the memory of spare. A match in which the group has
// no part is left out.
func (p *Pattern) Find(lines jobs.Lines, spare jobs.Keys) (found jobs.Keys, err error) {
	found = jobs.Keys{Text: lines, Bounds: spare.Bounds[:0]}
	for at := 0; at < len(lines) && err == nil; {
		next := bytes.Index(lines[at:], p.needle)
		if next < 0 {
			break
		}
		if next += at; p.literal {
			at = next + len(p.needle)
			found.Bounds = append(found.Bounds, uint32(next), uint32(at))
			continue
		}
		start, end := bytes.LastIndexByte(lines[:next], '\n')+1, next+bytes.IndexByte(lines[next:], '\n')
		err = p.search(lines[start:end], func(from, to int) {
			found.Bounds = append(found.Bounds, uint32(start+from), uint32(start+to))
		})
		at = end + 1
	}
	return found, err
}

func (p *Pattern) search(line []byte, found func(from, to int)) error {
	if p.linear == nil || p.asciiOnly && slices.ContainsFunc(line, func(b byte) bool { return b >= utf8.RuneSelf }) {
		return p.backtrack(line, found)
	}
	findAll := p.linear.FindAllSubmatchIndex
	if p.group == 0 {
		findAll = p.linear.FindAllIndex
	}
	for from, to := p.sieve.stretch(line, 0); from < to; from, to = p.sieve.stretch(line, to) {
		if p.sieve.asserts {
			from, to = 0, len(line)
		}
		for _, match := range findAll(line[from:to], -1) {
			if bounds := match[2*p.group:]; bounds[0] >= 0 {
				found(from+bounds[0], from+bounds[1])
			}
		}
	}
	return nil
}

func (p *Pattern) backtrack(line []byte, found func(from, to int)) error {
	p.runes, p.starts = p.runes[:0], p.starts[:0]
	for at, r := range string(line) {
		p.runes, p.starts = append(p.runes, r), append(p.starts, at)
	}
	p.starts = append(p.starts, len(line))
	err := p.backtracking.FindRunesMatches(p.runes, -1, func(match regexp2.MatchView) bool {
		if at, length, ok := match.GroupRange(p.group); ok {
			found(p.starts[at], p.starts[at+length])
		}
		return true
	})
	if errors.Is(err, regexp2.ErrMatchTimeout) {
		err = fmt.Errorf("it took over %s", p.backtracking.MatchTimeout) // The library's message has the whole line.
	}
	if err != nil {
		return errs.Invalid.New("the pattern backtracks too much on the line that starts %.60q: %w", line, err)
	}
	return nil
}
