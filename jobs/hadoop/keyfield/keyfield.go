// Package keyfield partitions and orders keys by their fields, as Hadoop's KeyFieldBasedPartitioner and
// KeyFieldBasedComparator do.
package keyfield

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Selection is the ranges of a key that options such as "-k2,2nr -k1" choose. The zero value chooses none.
type Selection struct {
	separator []byte
	ranges    []fieldRange
}

// IsZero reports whether no range is chosen, so that a key is its own sortable form.
func (s Selection) IsZero() bool { return s.ranges == nil }

// position counts from 1. At the end of a range, field 0 is the end of the key and byte 0 the end of the field.
type position struct{ field, byte int }

type fieldRange struct {
	from, to position
	ordering
}

type ordering struct{ numeric, reverse bool }

func orderingOf(letters string) ordering {
	return ordering{numeric: strings.Contains(letters, "n"), reverse: strings.Contains(letters, "r")}
}

// maxRanges bounds the growth of a sortable key, which holds a copy of each range.
const maxRanges = 32

// Nine digits cannot overflow.
var rangePattern = regexp.MustCompile(`^(\d{1,9})(?:\.(0*[1-9]\d{0,8}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)

// Parse reads options, and returns the words among them that mean nothing, which Hadoop passes over.
func Parse(options, separator string) (s Selection, ignored []string, err error) {
	if options == "" {
		return s, nil, nil
	}
	if s.separator = []byte(separator); separator == "" {
		return s, nil, errors.New("the separator of a key's fields is empty")
	}
	var global []string
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		switch text, isRange := strings.CutPrefix(words[0], "-k"); {
		case text == "-n" || text == "-r" || text == "-nr" || text == "-rn":
			global = append(global, text)
		case isRange && (text != "" || len(words) > 1):
			if text == "" {
				words, text = words[1:], words[1]
			}
			parts := rangePattern.FindStringSubmatch(text)
			if parts == nil {
				return s, nil, fmt.Errorf("-k%s is not of the form -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]]", text)
			}
			number := func(i int) int { n, _ := strconv.Atoi(parts[i]); return n } // one that is left out is 0
			s.ranges = append(s.ranges, fieldRange{
				position{max(number(1), 1), max(number(2), 1)}, position{number(4), number(5)}, orderingOf(parts[3] + parts[6]),
			})
		default:
			ignored = append(ignored, words[0])
		}
	}
	if len(s.ranges) > maxRanges {
		return Selection{}, nil, fmt.Errorf("a key may be cut by at most %d options -k, not %d", maxRanges, len(s.ranges))
	}
	if s.ranges == nil {
		s.ranges = []fieldRange{{from: position{1, 1}}}
	}
	for i, r := range s.ranges {
		if r.ordering == (ordering{}) {
			s.ranges[i].ordering = orderingOf(strings.Join(global, ""))
		}
	}
	return s, ignored, nil
}

// cut returns the bytes of a range, and false if the key ends before it starts.
func (s Selection) cut(key []byte, r fieldRange) ([]byte, bool) {
	start, length, found := s.field(key, r.from.field)
	from := start + r.from.byte - 1
	if !found || from >= len(key) {
		return nil, false
	}
	if r.to.field != r.from.field {
		start, length, found = s.field(key, r.to.field)
	}
	if !found {
		return key[from:], true
	}
	if r.to.byte > 0 {
		length = r.to.byte
	}
	return key[from:max(from, min(start+length, len(key)))], true
}

// field finds a field where Hadoop does. That is too far right if the separator has several bytes, because Hadoop
// counts all but the first of them twice.
func (s Selection) field(key []byte, number int) (start, length int, found bool) {
	for n, at := 1, 0; n <= number; n++ {
		length = bytes.Index(key[at:], s.separator)
		if length < 0 {
			return start, len(key) - at, n == number
		}
		if n == number {
			return start, length, true
		}
		at, start = at+length+1, start+length+len(s.separator)
	}
	return 0, 0, false
}
