package sorter

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/starling/starling/jobs/internal/segment"
)

const (
	// fewEntries is the size up to which insertion beats another pass.
	fewEntries = 24
	// maxDigit is the widest digit, in bits, whose buckets are all written within the first-level cache.
	maxDigit = 11
	// maxLevels stops keys that shed only a few of their number in each pass from taking quadratic time.
	maxLevels = 32
)

// arena holds encoded records.
type arena []byte

func (a arena) key(e entry) []byte {
	key, _, _ := cutRecord(a[e.start:])
	return key
}

func (a arena) comparisonSort(entries []entry, compare func(a, b []byte) int) {
	slices.SortFunc(entries, func(x, y entry) int { return compare(a.key(x), a.key(y)) })
}

// radixSort sorts entries whose keys share their first depth bytes, and whose prefixes are of the bytes after those.
func (a arena) radixSort(entries, spare []entry, depth, levels int) {
	if len(entries) <= fewEntries {
		a.insertionSort(entries)
		return
	}
	if levels == 0 {
		a.comparisonSort(entries, bytes.Compare)
		return
	}
	var differing prefix
	for _, e := range entries {
		differing |= e.prefix ^ entries[0].prefix
	}
	if differing == 0 {
		if !entries[0].prefix.whole() {
			a.radixSort(entries, spare, a.deepen(entries, depth+prefixBytes), levels-1)
		}
		return
	}

	// The digit starts at the highest bit that differs, and has about as many values as there are entries.
	width := min(bits.Len(uint(len(entries))), maxDigit)
	shift := max(bits.Len64(uint64(differing))-width, 0) & 63
	mask := prefix(1)<<width - 1
	distribute(entries, spare, shift, mask)
	for start := 0; start < len(entries); {
		end := start + 1
		for end < len(entries) && entries[end].prefix>>shift == entries[start].prefix>>shift {
			end++
		}
		if end-start > 1 {
			a.radixSort(entries[start:end], spare[start:end], depth, levels-1)
		}
		start = end
	}
}

// distribute orders entries by one digit of their prefixes.
func distribute(entries, spare []entry, shift int, mask prefix) {
	var buckets [1 << maxDigit]uint32
	shift, mask = shift&63, mask&(1<<maxDigit-1)
	for _, e := range entries {
		buckets[e.prefix>>shift&mask]++
	}
	var start uint32
	for digit, size := range buckets[:mask+1] {
		buckets[digit] = start
		start += size
	}
	for _, e := range entries {
		next := &buckets[e.prefix>>shift&mask]
		spare[*next] = e
		*next++
	}
	copy(entries, spare)
}

// deepen moves the prefixes past all that the keys share, which is at least depth bytes, and returns the new depth.
func (a arena) deepen(entries []entry, depth int) int {
	shared := a.key(entries[0])[depth:]
	for i := 1; i < len(entries) && len(shared) > 0; i++ {
		shared = shared[:segment.Shared(shared, a.key(entries[i])[depth:])]
	}
	depth += len(shared)
	for i, e := range entries {
		entries[i].prefix = prefixOf(a.key(e)[depth:])
	}
	return depth
}

func (a arena) insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0; j-- {
			before := entries[j-1]
			if before.prefix < e.prefix ||
				before.prefix == e.prefix && (e.prefix.whole() || bytes.Compare(a.key(before), a.key(e)) <= 0) {
				break
			}
			entries[j] = before
		}
		entries[j] = e
	}
}
