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
	key, _ := cutRecord(a[e.start:])
	return key
}

func (a arena) comparisonSort(entries []entry, compare func(a, b []byte) int) {
	slices.SortFunc(entries, func(x, y entry) int { return compare(a.key(x), a.key(y)) })
}

// radixSort sorts entries whose keys share their first depth bytes, and whose prefixes are of the bytes after those.
func (a arena) radixSort(entries, spare []entry, depth, levels int) {
	if levels == 0 {
		a.comparisonSort(entries, bytes.Compare)
		return
	}
	shift := 0
	if len(entries) <= fewEntries {
		insertionSort(entries)
	} else {
		shift = sortByDigit(entries, spare)
	}
	for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
		first := entries[start].prefix
		for end < len(entries) && (entries[end].prefix^first)>>(shift&63) == 0 {
			end++
		}
		switch tied := entries[start:end]; {
		case len(tied) == 1:
		case shift > 0:
			a.radixSort(tied, spare[start:end], depth, levels-1)
		case !first.whole():
			a.radixSort(tied, spare[start:end], a.deepen(tied, depth+prefixBytes), levels-1)
		}
	}
}

// sortByDigit orders entries by the first bits in which their prefixes differ, and returns how many lie below those.
func sortByDigit(entries, spare []entry) (shift int) {
	var differing prefix
	for _, e := range entries {
		differing |= e.prefix ^ entries[0].prefix
	}
	if differing == 0 {
		return 0
	}
	// The digit has about as many values as there are entries.
	width := min(bits.Len(uint(len(entries))), maxDigit)
	shift = max(bits.Len64(uint64(differing))-width, 0)
	distribute(entries, spare, shift, prefix(1)<<width-1)
	return shift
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
	a.setPrefixes(entries, depth+len(shared))
	return depth + len(shared)
}

func (a arena) setPrefixes(entries []entry, depth int) {
	for i, e := range entries {
		entries[i].prefix = prefixOf(a.key(e)[depth:])
	}
}

// insertionSort orders entries by their prefixes alone. Reading keys here would take one cache miss after another.
func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
