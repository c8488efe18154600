package streaming

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/hadoop"
)

// fieldSelection is Hadoop's FieldSelectionMapReduce, with a list such as "3,0-1:2,5-" of the fields that make the key
// and the value.
type fieldSelection struct {
	separator  []byte
	key, value []int
	// rest is the field from which all go to the value, or negative.
	rest int
}

// maxRepeats bounds how much longer a record can be than its line.
const maxRepeats = 8

// Four digits keep a range, which is written out, small.
var fieldRange = regexp.MustCompile(`^(\d{0,4})(?:(-)(\d{0,4}))?$`)

func (b *builder) fieldSelection(list hadoop.Property) fieldSelection {
	parse := func(text string) (fields []int, rest int) {
		rest = -1
		repeats := map[int]int{}
		for item := range strings.FieldsFuncSeq(text, func(char rune) bool { return char == ',' }) {
			parts := fieldRange.FindStringSubmatch(item)
			if parts == nil {
				b.Refuse(list, "it must be like 3,0-1:2,5-")
				break
			}
			first, _ := strconv.Atoi(parts[1]) // one that is left out is 0
			if parts[2] != "" && parts[3] == "" {
				rest = first
				continue
			}
			for last, _ := strconv.Atoi(cmp.Or(parts[3], parts[1])); first <= last; first++ {
				if repeats[first]++; repeats[first] > maxRepeats {
					b.Refuse(list, fmt.Sprintf("a key or a value may have a field at most %d times", maxRepeats))
					return nil, -1
				}
				fields = append(fields, first)
			}
		}
		return fields, rest
	}
	s := fieldSelection{separator: []byte(b.Separator(selectionSeparator))}
	key, value, _ := strings.Cut(b.Text(list, "0-:"), ":")
	s.key, _ = parse(key)
	s.value, s.rest = parse(value)
	return s
}

func (s fieldSelection) hasValue() bool { return s.value != nil || s.rest >= 0 }

// selector returns a function that selects from the parts of a line, and reuses its buffers.
func (s fieldSelection) selector() func(parts ...[]byte) (key, value []byte) {
	var line, key, value []byte
	var fields [][]byte
	join := func(dst []byte, chosen []int, rest int) []byte {
		for _, i := range chosen {
			if i < len(fields) {
				dst = append(dst, fields[i]...)
			}
			dst = append(dst, s.separator...)
		}
		for i := rest; i >= 0 && i < len(fields); i++ {
			dst = append(append(dst, fields[i]...), s.separator...)
		}
		return dst[:max(0, len(dst)-1)] // Hadoop drops one character, however long the separator
	}
	return func(parts ...[]byte) ([]byte, []byte) {
		line, fields = line[:0], fields[:0]
		for _, part := range parts {
			line = append(line, part...)
		}
		for field := range bytes.SplitSeq(line, s.separator) {
			fields = append(fields, field)
		}
		for len(fields) > 0 && len(fields[len(fields)-1]) == 0 { // as Java's split does
			fields = fields[:len(fields)-1]
		}
		key, value = join(key[:0], s.key, -1), join(value[:0], s.value, s.rest)
		return key, value
	}
}

func (s fieldSelection) mapper(emit emitter) emitter {
	choose := s.selector()
	return func(key, value []byte) {
		if key, value = choose(key, value); s.key == nil {
			key, value = value, nil
		}
		emit(key, value)
	}
}

func (s fieldSelection) reducer(task jobs.Task, emit emitter) (jobs.Reducer, error) {
	choose := s.selector()
	parts := [][]byte{nil, s.separator, nil}
	return passValues(task, func(key, value []byte) {
		parts[0], parts[2] = key, value
		emit(choose(parts...))
	})
}
