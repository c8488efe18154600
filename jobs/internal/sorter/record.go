package sorter

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// maxOverhead is the most that a record adds to the length of its key and value.
const maxOverhead = 2 * binary.MaxVarintLen32

// appendRecord appends the lengths of a key and its value as varints, then both.
func appendRecord(dst, key, value []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(key)))
	dst = binary.AppendUvarint(dst, uint64(len(value)))
	dst = append(dst, key...)
	if len(value) > 0 {
		dst = append(dst, value...)
	}
	return dst
}

// cutRecord decodes the record at the start of data.
func cutRecord(data []byte) (key, value []byte) {
	keySize, valueSize, start := uint64(data[0]), uint64(data[1]), uint64(2)
	if keySize|valueSize >= 0x80 {
		var first, second int
		keySize, first = binary.Uvarint(data)
		valueSize, second = binary.Uvarint(data[first:])
		start = uint64(first + second)
	}
	middle := start + keySize
	end := middle + valueSize
	return data[start:middle], data[middle:end]
}

// prefixBytes is how much of a key a prefix holds.
const prefixBytes = 7

// prefix orders keys without reading them. It is the first bytes of a key, then a byte that gives the key's
// length or says that there is more. Keys whose prefixes differ compare as their prefixes do.
type prefix uint64

// prefixOf returns the prefix of key.
func prefixOf(key []byte) prefix {
	if len(key) > prefixBytes {
		return prefix(binary.BigEndian.Uint64(key)&^0xff | (prefixBytes + 1))
	}
	if cap(key) >= 8 { // The word is loaded whole, as a loop's end would be mispredicted.
		return prefix(binary.BigEndian.Uint64(key[:8])&^(math.MaxUint64>>(8*len(key)&63)) | uint64(len(key)))
	}
	var padded uint64
	for i, b := range key {
		padded |= uint64(b) << (8 * i & 63)
	}
	return prefix(bits.ReverseBytes64(padded) | uint64(len(key)))
}

// whole reports whether p holds all of its key, so that keys which share it are equal.
func (p prefix) whole() bool { return p&0xff <= prefixBytes }
