package segment

import (
	"encoding/binary"
	"math"
)

// code says how far a key lies beyond an earlier one, its base, and is known as an offset-value code. Keys are cut
// into columns. From its highest bits down, a code has the first column in which the key differs from its base,
// counted backwards, the key's bytes in that column, and how many those are.
//
// Two keys with one base compare as their codes do, unless those are equal. The greater then has the same code
// against the lesser as against the base, so a merge seldom has to look at a key.
type code uint64

const (
	columnSize = 6
	sizeBits   = 3
	valueBits  = 8*columnSize + sizeBits
	// columns is as many as a code can count.
	columns = 1<<(64-valueBits) - 1

	// repeated is the code of a key that equals its base.
	repeated code = 0
	// untold is that of a key which differs only after all the columns, or is in an order of the job's own.
	untold code = 1
	// exhausted is that of a reader that has ended. No key has it, as no column holds seven bytes.
	exhausted code = math.MaxUint64
)

// codeOf is given how many bytes key shares with its base. There must be room for a word beyond the key's length.
func codeOf(key []byte, shared int) code {
	column := uint(shared) / columnSize
	switch {
	case shared == len(key):
		return repeated
	case column >= columns:
		return untold
	}
	start := column * columnSize
	size := min(uint(len(key))-start, columnSize)
	value := binary.BigEndian.Uint64(key[start:start+wordSize]) &^ (math.MaxUint64 >> (8 * size & 63))
	return code(columns-column)<<valueBits | code(value>>(64-valueBits)) | code(size)
}

// columnStart is the offset of the column. Two keys with this code are alike up to there.
func (c code) columnStart() int { return int(columns-c>>valueBits) * columnSize }
