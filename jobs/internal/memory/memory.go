// Package memory allocates a task's large buffers outside the Go heap.
//
// There a buffer costs only the pages that have been touched, and is given back the moment that it is freed. On
// the heap it would raise the collector's target by its own size, and a worker would use twice its budget.
package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// hugePage is the size below which a buffer is not worth a system call.
const hugePage = 2 << 20

// Block is an array of a type that holds no pointers.
type Block[T any] struct {
	// Items start as zeros. No slice of them may be used after Free.
	Items   []T
	mapping []byte
}

// Alloc returns a block of n items, most of which will be used.
func Alloc[T any](n int) Block[T] { return alloc[T](n, 0) }

// Reserve returns a block of n items that will be filled from the start, perhaps only a little way.
func Reserve[T any](n int) Block[T] { return alloc[T](n, hugePage) }

func alloc[T any](n, smallPages int) Block[T] {
	var item T
	if size := n * int(unsafe.Sizeof(item)); size >= hugePage {
		spares.release(size)
		mapping, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err == nil { // A process may have only so many mappings; the heap serves after that.
			preferHugePages(mapping[smallPages:])
			return Block[T]{Items: unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), n), mapping: mapping}
		}
	}
	return Block[T]{Items: make([]T, n)}
}

// Free gives the block back. It may be called twice.
func (b *Block[T]) Free() {
	if b.mapping != nil {
		_ = unix.Munmap(b.mapping) // It fails only for a range that was never mapped.
	}
	*b = Block[T]{}
}
