package webhdfs

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// parameters is a request's query. Its methods note the first value that is wrong, so a handler reads all that it
// needs and then looks at bad. No message repeats a value, which a slip could have made a token.
type parameters struct {
	values map[string]string
	bad    error
}

func invalid(name, want string) error {
	return illegalArgument.new("Invalid value for webhdfs parameter %q: it must be %s", name, want)
}

func (p *parameters) require(ok bool, name, want string) {
	if !ok && p.bad == nil {
		p.bad = invalid(name, want)
	}
}

func (p *parameters) text(name string) string { return p.values[name] }

// scalar is text for a number or a flag, which Hadoop spells as null when it has none.
func (p *parameters) scalar(name string) string {
	if text := p.text(name); text != "null" {
		return text
	}
	return ""
}

func (p *parameters) flag(name string, fallback bool) bool {
	text := strings.ToLower(cmp.Or(p.scalar(name), strconv.FormatBool(fallback)))
	p.require(text == "true" || text == "false", name, "true or false")
	return text == "true"
}

func (p *parameters) number(name string, least, fallback int64) int64 {
	if p.scalar(name) == "" {
		return fallback
	}
	number, err := strconv.ParseInt(p.scalar(name), 10, 64)
	p.require(err == nil && number >= least, name, fmt.Sprintf("a whole number, at least %d", least))
	return number
}

// span is the range that offset and length ask for.
func (p *parameters) span() (offset, length int64) {
	return p.number("offset", 0, 0), p.number("length", 0, math.MaxInt64)
}

// words reads a list of the names of an enum.
func (p *parameters) words(name string, known ...string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToUpper(p.text(name)), func(r rune) bool { return r == ',' || r == ' ' }) {
		p.require(slices.Contains(known, word), name, "some of "+strings.Join(known, ", "))
		words[word] = true
	}
	return words
}

const stickyBit = 0o1000

func (p *parameters) mode(fallback fs.FileMode) *fs.FileMode {
	if p.scalar("permission") == "" {
		return &fallback
	}
	bits, err := strconv.ParseUint(p.scalar("permission"), 8, 10)
	p.require(err == nil, "permission", "in octal, from 0 to 1777")
	mode := fs.FileMode(bits).Perm()
	if bits&stickyBit != 0 {
		mode |= fs.ModeSticky
	}
	return &mode
}

func (p *parameters) absolute(name, text string) string {
	p.require(path.IsAbs(text), name, "an absolute path")
	return path.Clean(text)
}
