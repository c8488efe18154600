package memory

import "golang.org/x/sys/unix"

// preferHugePages saves a fault for every 4 KiB, and most of the TLB misses of sorting and hashing.
func preferHugePages(mapping []byte) {
	_ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) // It is only advice.
}
