package pattern

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxDepth keeps a pattern of nothing but brackets from using up the stack. It is Go's own limit.
const maxDepth = 1000

// maxRanges bounds the time and memory of compiling. A plain character is one range, and \p{L} about 700.
const maxRanges = 100_000

// term is a part of a pattern, rewritten.
type term struct {
	syntax     string
	maybeEmpty bool
	// needle and literal are those of Pattern.
	needle  string
	literal bool
}

// position is a term that matches no text.
func position(syntax string) term { return term{syntax: syntax, maybeEmpty: true} }

func (t term) between(before, after string) term {
	t.syntax, t.literal = before+t.syntax+after, false
	return t
}

// parser reads a pattern. Its first error sticks, and ends the text.
type parser struct {
	text []rune
	at   int
	err  error
	// flags are the letters of (?idmsuxU) that are in force.
	flags   string
	quoting bool // between \Q and \E
	depth   int
	ranges  int // of all the sets so far

	groups int
	names  map[string]int
	// backtracks is set once the pattern has something that Go cannot say.
	backtracks  bool
	hasBoundary bool
}

func (p *parser) fail(format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf(format, args...))
	p.at = len(p.text)
}

func (p *parser) has(flag rune) bool { return strings.ContainsRune(p.flags, flag) }

// take reads some text, if it comes next.
func (p *parser) take(text string) bool {
	found := strings.HasPrefix(string(p.text[p.at:min(p.at+len(text), len(p.text))]), text)
	if found {
		p.at += len(text)
	}
	return found
}

// takeMatch reads what an anchored expression matches, and returns its groups or nil.
func (p *parser) takeMatch(form *regexp.Regexp) []string {
	const longest = 128 // of any name or number
	groups := form.FindStringSubmatch(string(p.text[p.at:min(p.at+longest, len(p.text))]))
	if groups != nil {
		p.at += len(groups[0])
	}
	return groups
}

// more passes over what stands for nothing, and reports whether anything is left.
func (p *parser) more() bool {
	for p.at < len(p.text) {
		switch {
		case p.quoting && p.take(`\E`), !p.quoting && p.take(`\Q`):
			p.quoting = !p.quoting
		case p.quoting || !p.has('x'):
			return true
		case p.text[p.at] == '#':
			for p.at < len(p.text) && p.text[p.at] != '\n' {
				p.at++
			}
		case spaces.holds(p.text[p.at]):
			p.at++
		default:
			return true
		}
	}
	return false
}

// before reports whether one of some operators comes next.
func (p *parser) before(operators string) bool {
	return p.more() && !p.quoting && strings.ContainsRune(operators, p.text[p.at])
}

// operator reads an operator, if it comes next.
func (p *parser) operator(text string) bool { return p.before(text[:1]) && p.take(text) }

// nest notes a bracket, until the result is called.
func (p *parser) nest() func() {
	if p.depth++; p.depth > maxDepth {
		p.fail("it nests more than %d deep", maxDepth)
	}
	return func() { p.depth-- }
}

func (p *parser) alternatives() term {
	whole := p.sequence()
	choices := []string{whole.syntax}
	for p.operator("|") {
		next := p.sequence()
		whole, choices = term{maybeEmpty: whole.maybeEmpty || next.maybeEmpty}, append(choices, next.syntax)
	}
	whole.syntax = strings.Join(choices, "|")
	return whole
}

func (p *parser) sequence() term {
	whole, allLiteral := position(""), true
	var syntax, run strings.Builder
	for p.more() && !p.before("|)") {
		next := p.repeated(p.atom())
		syntax.WriteString(next.syntax)
		whole.maybeEmpty = whole.maybeEmpty && next.maybeEmpty
		if run.WriteString(next.needle); !next.literal {
			run.Reset()
			allLiteral = false
		}
		whole.needle = slices.MaxFunc([]string{whole.needle, run.String(), next.needle}, func(a, b string) int { return len(a) - len(b) })
	}
	whole.syntax, whole.literal = syntax.String(), allLiteral && run.Len() > 0
	return whole
}

var count = regexp.MustCompile(`^[*+?]|^\{(\d{1,9})(?:(,)(\d{0,9}))?\}`)

func (p *parser) repeated(t term) term {
	if !p.before("*+?{") {
		return t
	}
	times := p.takeMatch(count)
	if times == nil {
		p.fail(`a { starts no count; \{ is the character`)
		return t
	}
	least, _ := strconv.Atoi(times[1])
	if most, err := strconv.Atoi(times[3]); err == nil { // Go takes a count with a zero in front for text.
		times[0] = fmt.Sprintf("{%d,%d}", least, most)
	} else if times[1] != "" {
		times[0] = fmt.Sprintf("{%d%s}", least, times[2])
	}
	// The engines differ on when to stop repeating what has matched nothing.
	p.backtracks = p.backtracks || t.maybeEmpty
	if t = t.between("(?:", ")"+times[0]); least == 0 && times[0] != "+" {
		t.maybeEmpty, t.needle = true, ""
	}
	switch {
	case p.operator("?"):
		return t.between("", "?")
	case p.operator("+"):
		p.backtracks = true
		return t.between("(?>", ")")
	}
	return t
}

func (p *parser) atom() term {
	switch {
	case p.before("*+?{"):
		p.fail("a %c has nothing to repeat", p.text[p.at])
		return term{}
	case p.operator("("):
		return p.group()
	case p.operator("^"): // A line has no line end in it, so (?m) makes no difference.
		return position(`\A`)
	case p.operator("$"):
		return position(`\z`)
	case p.operator("."):
		if p.has('s') || p.has('d') {
			return set{}.inverse().term()
		}
		return lineEnds.inverse().term()
	}
	if t, ok := p.specialEscape(); ok {
		return t
	}
	return p.characters(false).term()
}

var (
	groupName  = regexp.MustCompile(`^\?<([a-zA-Z][a-zA-Z0-9]*)>`)
	groupFlags = regexp.MustCompile(`^\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])`)
	groupKind  = regexp.MustCompile(`^\?(?:<?[=!]|>)`)
)

// group reads what follows an opening bracket.
func (p *parser) group() term {
	defer p.nest()()
	outer, opening := p.flags, "("
	if flags := p.takeMatch(groupFlags); flags != nil {
		p.flags += flags[1]
		for _, off := range flags[2] {
			p.flags = strings.ReplaceAll(p.flags, string(off), "")
		}
		if opening = "(?:"; flags[3] == ")" {
			return term{maybeEmpty: true, literal: true}
		}
	} else if kind := p.takeMatch(groupKind); kind != nil {
		opening, p.backtracks = "("+kind[0], true
	} else {
		p.groups++
		if name := p.takeMatch(groupName); name != nil { // It loses its name, as regexp2 would number it last.
			p.names[name[1]] = p.groups
		}
	}
	inside := p.alternatives().between(opening, ")")
	if p.flags = outer; !p.operator(")") {
		p.fail("a ( is not closed")
	}
	if strings.ContainsAny(opening, "=!") {
		inside.maybeEmpty, inside.needle = true, ""
	}
	return inside
}
