// Package segment writes, reads and merges sorted runs of records.
//
// A segment is a series of frames. A frame is the length of its payload (4 bytes), the payload's xxhash (8 bytes)
// and the payload, which is whole records. A record is the lengths of its key and its value as varints, then both.
// Segments never outlive the process that wrote them or cross between versions, so the format has no version.
package segment

import (
	"encoding/binary"
	"math/bits"
)

// MaxOverhead is the most that a record adds to the length of its key and value.
const MaxOverhead = 2 * binary.MaxVarintLen32

// AppendRecord appends the encoding of a record to dst.
func AppendRecord(dst, key, value []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(key)))
	dst = binary.AppendUvarint(dst, uint64(len(value)))
	dst = append(dst, key...)
	if len(value) > 0 {
		dst = append(dst, value...)
	}
	return dst
}

// CutRecord decodes the record at the start of data.
func CutRecord(data []byte) (key, value, rest []byte) {
	keySize, valueSize, start := uint64(data[0]), uint64(data[1]), uint64(2)
	if keySize|valueSize >= 0x80 {
		var first, second int
		keySize, first = binary.Uvarint(data)
		valueSize, second = binary.Uvarint(data[first:])
		start = uint64(first + second)
	}
	middle := start + keySize
	end := middle + valueSize
	return data[start:middle], data[middle:end], data[end:]
}

// PrefixBytes is how much of a key a Prefix holds.
const PrefixBytes = 7

// Prefix orders keys without reading them. It is the first bytes of a key, then a byte that gives the key's
// length or says that there is more. Keys whose prefixes differ compare as their prefixes do.
type Prefix uint64

// PrefixOf returns the prefix of key.
func PrefixOf(key []byte) Prefix {
	if len(key) > PrefixBytes {
		return Prefix(binary.BigEndian.Uint64(key)&^0xff | (PrefixBytes + 1))
	}
	var padded uint64
	for i, b := range key {
		padded |= uint64(b) << (8 * i & 63)
	}
	return Prefix(bits.ReverseBytes64(padded) | uint64(len(key)))
}

// Whole reports whether p holds all of its key, so that keys which share it are equal.
func (p Prefix) Whole() bool { return p&0xff <= PrefixBytes }
