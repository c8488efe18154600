// Package sorter holds a map's records in memory, and sorts them by partition and key.
package sorter

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/starling/starling/jobs/internal/memory"
	"github.com/starling/starling/jobs/internal/segment"
)

// Order says which partition a key belongs to, and where in it.
type Order struct {
	Partitions int
	// Cuts, if there are any, are the first keys of each partition but the first.
	Cuts [][]byte
	// Partition is used if there are no cuts. If it is nil, keys are hashed.
	Partition func(key []byte, partitions int) int
	// Compare is nil for the order of bytes.
	Compare func(a, b []byte) int
}

// OrBytes returns compare, or bytes.Compare for the nil that stands for it.
func OrBytes(compare func(a, b []byte) int) func(a, b []byte) int {
	if compare == nil {
		return bytes.Compare
	}
	return compare
}

// entry stands for a record while it is sorted.
type entry struct {
	prefix     prefix
	start, end uint32 // in the arena
}

// entryCost is the memory of an entry and of its place in the sort's spare array.
const entryCost = 2 * 16

// MaxRecord bounds a key and its value together: room for the longest line several times over, yet far from the
// limit of the 32-bit offsets.
const MaxRecord = 256 << 20

// Buffer holds records. It must be freed.
type Buffer struct {
	limit   int
	arena   memory.Block[byte]
	entries memory.Block[entry]
	spare   memory.Block[entry]
	used    int // of the arena
	count   int
	shared  []byte // what all the keys start with
}

// NewBuffer returns a buffer that uses up to limit bytes, which must be under 4 GiB.
func NewBuffer(limit int) *Buffer {
	entries := limit/entryCost + 1
	return &Buffer{
		limit:   limit,
		arena:   memory.Reserve[byte](limit),
		entries: memory.Reserve[entry](entries),
		spare:   memory.Reserve[entry](entries),
	}
}

// Add copies a record, or reports that there is no room. An empty buffer takes any record up to MaxRecord.
func (b *Buffer) Add(key, value []byte) bool {
	size := len(key) + len(value) + maxOverhead
	if b.used+size+(b.count+1)*entryCost > b.limit {
		if b.count > 0 || size > MaxRecord+maxOverhead {
			return false
		}
		if size > len(b.arena.Items) {
			b.arena.Free()
			b.arena = memory.Reserve[byte](size)
		}
	}
	end := len(appendRecord(b.arena.Items[:b.used], key, value))
	if b.count == 0 {
		b.shared, _ = cutRecord(b.arena.Items)
	} else if len(b.shared) > 0 {
		b.shared = b.shared[:segment.Shared(b.shared, key)]
	}
	b.entries.Items[b.count] = entry{prefixOf(slices.Clip(key)), uint32(b.used), uint32(end)}
	b.used = end
	b.count++
	return true
}

// Len returns the number of records.
func (b *Buffer) Len() int { return b.count }

// Free gives the memory back.
func (b *Buffer) Free() {
	b.arena.Free()
	b.entries.Free()
	b.spare.Free()
}

// Drain empties the buffer. It returns the sorted records of each partition, which are valid until the next Add.
func (b *Buffer) Drain(order Order) ([]Records, error) {
	all := Records{arena: b.arena.Items, entries: b.entries.Items[:b.count], depth: len(b.shared)}
	spare := b.spare.Items[:b.count]
	b.used, b.count, b.shared = 0, 0, nil
	if order.Partitions == 1 || len(order.Cuts) > 0 {
		if all.depth > 0 {
			all.arena.setPrefixes(all.entries, all.depth)
		}
		all.sort(spare, order.Compare)
		return all.cut(order), nil
	}
	partitions, err := all.scatter(spare, order)
	for _, partition := range partitions {
		partition.sort(all.entries, order.Compare)
	}
	return partitions, err
}

// Records is a series of records in a buffer.
type Records struct {
	arena   arena
	entries []entry
	depth   int  // how many bytes all the keys share
	fetched int  // how many of the next entries have been brought into cache
	sink    byte // keeps the loads that do so from being optimised away
}

// fetchAhead is about as many cache misses as a core can have under way.
const fetchAhead = 32

// Next returns the next record.
func (r *Records) Next() (key, value []byte, ok bool) {
	if r.fetched == 0 {
		if r.fetched = min(len(r.entries), fetchAhead); r.fetched == 0 {
			return nil, nil, false
		}
		// Sorted records lie all over the arena. Touching a batch of them at once lets the misses overlap.
		var sink byte
		for _, e := range r.entries[:r.fetched] {
			sink += r.arena[e.start] + r.arena[e.start+(e.end-e.start)/2] + r.arena[e.end-1]
		}
		r.sink = sink
	}
	key, value = cutRecord(r.arena[r.entries[0].start:])
	r.entries = r.entries[1:]
	r.fetched--
	return key, value, true
}

// Len returns the number of records left.
func (r *Records) Len() int { return len(r.entries) }

func (r *Records) sort(spare []entry, compare func(a, b []byte) int) {
	if compare == nil {
		r.arena.radixSort(r.entries, spare[:len(r.entries)], r.depth, maxLevels)
		return
	}
	r.arena.comparisonSort(r.entries, compare)
}

// cut divides sorted records into ranges, which is cheaper than finding the range of each.
func (r *Records) cut(order Order) []Records {
	compare := OrBytes(order.Compare)
	partitions := make([]Records, 0, order.Partitions)
	rest := r.entries
	for _, cut := range order.Cuts {
		n := sort.Search(len(rest), func(i int) bool { return compare(r.arena.key(rest[i]), cut) >= 0 })
		partitions, rest = append(partitions, Records{arena: r.arena, entries: rest[:n]}), rest[n:]
	}
	return append(partitions, Records{arena: r.arena, entries: rest})
}

// scatter moves the entries to dst, grouped by partition.
func (r *Records) scatter(dst []entry, order Order) ([]Records, error) {
	partition := order.Partition
	if partition == nil {
		partition = hashPartition
	}
	sizes := make([]int, order.Partitions)
	for i, e := range r.entries {
		p := partition(r.arena.key(e), order.Partitions)
		if p < 0 || p >= order.Partitions {
			return nil, fmt.Errorf("the job's Partition chose reducer %d of %d", p, order.Partitions)
		}
		sizes[p]++
		r.entries[i].prefix = prefix(p) // borrowed, to save an array
	}
	partitions := make([]Records, order.Partitions)
	for p, size := range sizes {
		partitions[p], dst = Records{arena: r.arena, entries: slices.Clip(dst[:size])[:0], depth: r.depth}, dst[size:]
	}
	for _, e := range r.entries {
		into := &partitions[e.prefix].entries
		e.prefix = prefixOf(r.arena.key(e)[r.depth:])
		*into = append(*into, e)
	}
	return partitions, nil
}

func hashPartition(key []byte, partitions int) int {
	p, _ := bits.Mul64(xxhash.Sum64(key), uint64(partitions))
	return int(p)
}
