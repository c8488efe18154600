package jobs

import (
	"bytes"
	"iter"
)

// MaxLine is the most bytes that an input line may hold. A line is held whole at several places in a task, so the
// limit is a small part of the least memory that a peer is likely to have.
const MaxLine = 16 << 20

// Lines is one or more whole lines of a file. Each ends in "\n", whatever ended it in the file.
type Lines []byte

// All yields each line without its end.
func (l Lines) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := []byte(l); ; {
			end := bytes.IndexByte(rest, '\n')
			if end < 0 || !yield(rest[:end:end]) {
				return
			}
			rest = rest[end+1:]
		}
	}
}

// Keys is a batch of keys that lie in one buffer.
type Keys struct {
	Text []byte
	// Bounds holds two offsets in Text for each key: its start and its end.
	Bounds []uint32
}

// All yields each key.
func (k Keys) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for b := k.Bounds; len(b) >= 2 && yield(k.Text[b[0]:b[1]:b[1]]); {
			b = b[2:]
		}
	}
}
