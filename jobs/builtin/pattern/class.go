package pattern

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

var (
	digits   = spans("09")
	spaces   = spans("\t\r  ")
	vertical = spans("\n\r\u0085\u0085\u2028\u2029")
	lineEnds = spans("\n\n\r\r\u0085\u0085\u2028\u2029")

	alphabetic = []*unicode.RangeTable{unicode.L, unicode.Nl, unicode.Other_Alphabetic}
	lower      = []*unicode.RangeTable{unicode.Ll, unicode.Other_Lowercase}
	upper      = []*unicode.RangeTable{unicode.Lu, unicode.Other_Uppercase}
)

// classes are those of \d and the like, by their letters, and those of \p{...} that are not Unicode's own. Each has a
// meaning in ASCII, and one under (?U) or after "Is". Where it has only one, that is used for both.
var classes = map[string]struct {
	narrow set
	wide   []*unicode.RangeTable
}{
	"d": {digits, []*unicode.RangeTable{unicode.Nd}},
	"s": {spaces, []*unicode.RangeTable{unicode.White_Space}},
	"w": {spans("09AZ__az"), append([]*unicode.RangeTable{unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control}, alphabetic...)},
	"h": {narrow: spans("\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000")},
	"v": {narrow: vertical},

	"ASCII":  {narrow: spans("\x00\x7f")},
	"Alnum":  {spans("09AZaz"), append([]*unicode.RangeTable{unicode.Nd}, alphabetic...)},
	"Alpha":  {spans("AZaz"), alphabetic},
	"Blank":  {narrow: spans("\t\t  ")},
	"Cntrl":  {spans("\x00\x1f\x7f\x7f"), []*unicode.RangeTable{unicode.Cc}},
	"Digit":  {digits, []*unicode.RangeTable{unicode.Nd}},
	"Graph":  {narrow: spans("!~")},
	"Lower":  {spans("az"), lower},
	"Print":  {narrow: spans(" ~")},
	"Punct":  {spans("!/:@[`{~"), []*unicode.RangeTable{unicode.P}},
	"Space":  {spaces, []*unicode.RangeTable{unicode.White_Space}},
	"Upper":  {spans("AZ"), upper},
	"XDigit": {narrow: spans("09AFaf")},

	"Alphabetic":    {wide: alphabetic},
	"Letter":        {wide: []*unicode.RangeTable{unicode.L}},
	"Lowercase":     {wide: lower},
	"Punctuation":   {wide: []*unicode.RangeTable{unicode.P}},
	"Uppercase":     {wide: upper},
	"javaLowerCase": {wide: lower},
	"javaUpperCase": {wide: upper},
}

var (
	classEscape = regexp.MustCompile(`^\\(?:([dswhvDSWHV])|([pP])(?:([A-Z])|\{(Is|script=|sc=|general_category=|gc=)?([\w=]+)\}))`)
	codeEscape  = regexp.MustCompile(`^\\(?:x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4})|0([0-3][0-7]{2}|[0-7]{1,2})|c([ -~])|([tnrfae]))`)
	lowHalf     = regexp.MustCompile(`^\\u([dD][c-fC-F][[:xdigit:]]{2})`)
)

// characters reads what stands for one of some characters. Only between brackets can that be a range.
func (p *parser) characters(inBrackets bool) (found set) {
	defer func() {
		if p.ranges += len(found); p.ranges > maxRanges {
			p.fail("its characters and classes come to over %d ranges", maxRanges)
		}
	}()
	if p.operator("[") {
		return p.brackets()
	}
	if p.before(`\`) {
		if escape := p.takeMatch(classEscape); escape != nil {
			named := p.named(cmp.Or(strings.ToLower(escape[1]), escape[3], escape[5]), escape[4] != "" || p.has('U'))
			if unicode.IsUpper(rune(escape[0][1])) {
				return named.inverse()
			}
			return named
		}
	}
	first := p.character()
	last := first
	if inBrackets && p.operator("-") {
		if p.before("[]") {
			return p.cased(set{{first, first}}).union(spans("--"))
		}
		if last = p.character(); last < first {
			p.fail("the range %c-%c runs backwards", first, last)
		}
	}
	return p.cased(set{{first, last}})
}

func (p *parser) cased(s set) set {
	switch {
	case !p.has('i'):
		return s
	case p.has('u') || p.has('U'):
		return s.folded(unicode.MaxRune)
	}
	return s.folded(unicode.MaxASCII)
}

func (p *parser) named(name string, wide bool) set {
	class, known := classes[name]
	if table := cmp.Or(unicode.Categories[name], unicode.Scripts[name], unicode.Properties[name]); table != nil {
		class.wide = []*unicode.RangeTable{table}
	} else if !known {
		p.fail("the class %s is not known", name)
	}
	if class.narrow == nil || wide && class.wide != nil {
		return p.cased(fromTables(class.wide...))
	}
	return p.cased(class.narrow)
}

// brackets reads what follows a [.
func (p *parser) brackets() set {
	defer p.nest()()
	inverted, within := p.take("^"), set{}.inverse()
	var members set
	for first := true; first || !p.operator("]"); first = false {
		switch {
		case !p.more():
			p.fail("a [ is not closed")
			return nil
		case p.operator("&&"):
			within, members = within.intersect(members), nil
		default:
			members = members.union(p.characters(true))
		}
	}
	if members = members.intersect(within); inverted {
		return members.inverse()
	}
	return members
}

// character reads one character, which may be escaped.
func (p *parser) character() rune {
	escaped := p.before(`\`)
	if escaped {
		if code := p.takeMatch(codeEscape); code != nil {
			return p.decode(cmp.Or(code[1], code[2], code[3]), code[4], code[5], code[6])
		}
		p.at++
	}
	if p.at == len(p.text) {
		p.fail("it ends too soon")
		return 0
	}
	r := p.text[p.at]
	if p.at++; escaped && classes["Alnum"].narrow.holds(r) {
		p.fail(`the escape \%c is not known`, r)
	}
	return r
}

// decode returns the character of an escape that has one of these forms.
func (p *parser) decode(hex, octal, control, letter string) rune {
	number := func(digits string, base int) rune {
		n, _ := strconv.ParseInt(digits, base, 32) // The form has room for nothing else.
		return rune(n)
	}
	switch {
	case octal != "":
		return number(octal, 8)
	case control != "":
		return rune(control[0] ^ 64)
	case letter != "":
		return rune("\t\n\r\f\a\x1b"[strings.Index("tnrfae", letter)])
	}
	r := number(hex, 16)
	if r > unicode.MaxRune {
		p.fail("there is no character %s", hex)
	} else if utf16.IsSurrogate(r) {
		if low := p.takeMatch(lowHalf); low != nil {
			return utf16.DecodeRune(r, number(low[1], 16))
		}
	}
	return r
}
