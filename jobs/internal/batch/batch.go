// Package batch gathers keys that come one at a time, for one call of the engine's Count.
package batch

// Size is about how much text a full batch holds. It stays in the first-level cache.
const Size = 8 << 10

// Keys converts to jobs.Keys. The zero value is empty.
type Keys struct {
	Text   []byte
	Bounds []uint32
}

// Add is given Text with one more key appended, and reports whether the batch is now full.
func (k *Keys) Add(extended []byte) (full bool) {
	k.Text, k.Bounds = extended, append(k.Bounds, uint32(len(k.Text)), uint32(len(extended)))
	return IsFull(k.Text, k.Bounds)
}

// IsFull is for a loop that keeps the parts of a batch in variables of its own.
func IsFull(text []byte, bounds []uint32) bool { return len(text)+len(bounds) >= Size }

// IsEmpty reports whether there is no key, not even an empty one.
func (k *Keys) IsEmpty() bool { return len(k.Bounds) == 0 }

// Take empties the batch. The keys that it returns are valid until Text is appended to.
func (k *Keys) Take() Keys {
	taken := *k
	k.Text, k.Bounds = k.Text[:0], k.Bounds[:0]
	return taken
}
