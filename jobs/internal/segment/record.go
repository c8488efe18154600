// Package segment writes, reads and merges sorted runs of records.
//
// A segment is a series of frames. A frame is the length of its payload (4 bytes), the payload's xxhash (8 bytes)
// and the payload, which is whole records. A record is three varints: how many bytes its key shares with the one
// before, how many follow those, and the length of its value. Then come the rest of the key, and the value. So keys
// that repeat or start alike cost little to send, and a merge need not compare what they share.
package segment

import (
	"encoding/binary"
	"math/bits"
)

const wordSize = 8

func appendRecord(dst []byte, shared int, rest, value []byte) []byte {
	if shared|len(rest)|len(value) < 0x80 {
		dst = append(dst, byte(shared), byte(len(rest)), byte(len(value)))
	} else {
		dst = binary.AppendUvarint(dst, uint64(shared))
		dst = binary.AppendUvarint(dst, uint64(len(rest)))
		dst = binary.AppendUvarint(dst, uint64(len(value)))
	}
	dst = append(dst, rest...)
	if len(value) > 0 {
		dst = append(dst, value...)
	}
	return dst
}

func cutRecord(data []byte) (shared int, rest, value, after []byte) {
	shared, restSize, valueSize := int(data[0]), int(data[1]), int(data[2])
	if shared|restSize|valueSize < 0x80 {
		data = data[3:]
	} else {
		shared, data = cutLength(data)
		restSize, data = cutLength(data)
		valueSize, data = cutLength(data)
	}
	end := restSize + valueSize
	return shared, data[:restSize], data[restSize:end], data[end:]
}

func cutLength(data []byte) (int, []byte) {
	length, size := binary.Uvarint(data)
	return int(length), data[size:]
}

// Shared returns how many of their first bytes two keys have in common.
func Shared(a, b []byte) int {
	size, n := min(len(a), len(b)), 0
	for ; n+wordSize <= size; n += wordSize {
		if differing := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return n
}
