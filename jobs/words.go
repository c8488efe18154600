package jobs

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

const (
	// wordBlock is the number of bytes whose separators fill one bit mask.
	wordBlock = 64
	// wordBounds makes a batch small enough to stay in the first-level cache.
	wordBounds = 1024
)

// Words yields the words of text, which must be shorter than 4 GiB, in batches that are valid until the next.
// As in Hadoop, words are separated by space, tab, line feed, carriage return and form feed.
func Words(text []byte) iter.Seq[Keys] {
	return func(yield func(Keys) bool) {
		bounds := new([wordBounds + wordBlock]uint32)
		for offset, n := 0, 0; offset <= len(text); {
			offset, n = findBounds(text, offset, bounds, n)
			if n >= 2 && !yield(Keys{Text: text, Bounds: bounds[:n&^1]}) {
				return
			}
			if n%2 == 1 { // The last word has yet to end.
				bounds[0] = bounds[n-1]
			}
			n %= 2
		}
	}
}

// findBounds adds to bounds[:n] each offset at which a word starts or ends, until the batch is full.
func findBounds(text []byte, offset int, bounds *[wordBounds + wordBlock]uint32, n int) (next, found int) {
	for ; offset <= len(text) && n < wordBounds; offset += wordBlock {
		var inWord uint64
		if rest := text[offset:]; len(rest) >= wordBlock {
			inWord = wordMask((*[wordBlock]byte)(rest))
		} else {
			var padded [wordBlock]byte
			copy(padded[:], rest)
			inWord = wordMask(&padded) & (1<<len(rest) - 1)
		}
		for edges := inWord ^ (inWord<<1 | uint64(n&1)); edges != 0; edges &= edges - 1 {
			bounds[n] = uint32(offset + bits.TrailingZeros64(edges))
			n++
		}
	}
	return offset, n
}

// wordMask has a bit set for each byte of block that is not a separator. It tests eight bytes at a time: adding to
// the low seven bits of a byte carries into its top bit and never into its neighbour.
func wordMask(block *[wordBlock]byte) uint64 {
	const (
		each   = 0x0101010101010101
		gather = 0x0002040810204081 // multiplying by it moves the top bit of each byte into the top byte
	)
	var mask uint64
	for i := 0; i < wordBlock; i += 8 {
		eight := binary.LittleEndian.Uint64(block[i:])
		low := eight & (0x7f * each)
		notSpace := (low ^ ' '*each) + 0x7f*each
		notVerticalTab := (low ^ '\v'*each) + 0x7f*each
		tabToReturn := (low + (0x80-'\t')*each) &^ (low + (0x7f-'\r')*each)
		inWord := (eight | notSpace&^(tabToReturn&notVerticalTab)) & (0x80 * each)
		mask = mask>>8 | inWord*gather&(0xff<<56)
	}
	return mask
}
