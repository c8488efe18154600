package shell

import (
	"cmp"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// modeChange gives an entry's new mode.
type modeChange func(old fs.FileMode, isDir bool) fs.FileMode

var (
	octalMode  = regexp.MustCompile(`^\+?([01]?)([0-7]{3})$`)
	modeClause = regexp.MustCompile(`^([ugoa]*)[-+=]*([-+=])([rwxXt]*)$`)
	// modeLetters has the bits of each class of user, and those of each right.
	modeLetters = map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111, 't': fs.ModeSticky}
)

func bitsOf(letters string) (bits fs.FileMode) {
	for _, letter := range letters {
		bits |= modeLetters[letter]
	}
	return bits
}

// parseMode reads a mode such as 1777 or u+x,go=r.
func parseMode(text string) (change modeChange, valid bool) {
	if parts := octalMode.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		bits, _ := strconv.ParseUint(parts[2], 8, 9)
		mode := fs.FileMode(bits)
		if parts[1] == "1" {
			mode |= fs.ModeSticky
		}
		return func(fs.FileMode, bool) fs.FileMode { return mode }, true
	}
	var clauses [][]string
	for clause := range strings.SplitSeq(text, ",") {
		parts := modeClause.FindStringSubmatch(strings.TrimSpace(clause))
		if parts == nil || parts[3] == "" && parts[2] != "=" {
			return nil, false
		}
		clauses = append(clauses, parts)
	}
	return func(mode fs.FileMode, isDir bool) fs.FileMode {
		executable := isDir || mode&0o111 != 0
		for _, parts := range clauses {
			who, operator, rights := bitsOf(cmp.Or(parts[1], "a")), parts[2], bitsOf(parts[3])
			if executable && strings.Contains(parts[3], "X") {
				rights |= 0o111
			}
			switch rights &= who | fs.ModeSticky; operator {
			case "+":
				mode |= rights
			case "-":
				mode &^= rights
			default:
				mode = mode&^who | rights
			}
		}
		return mode
	}, true
}
