package kv

import (
	"fmt"
	"math"
	"os"
	"time"

	"github.com/dgraph-io/badger/v4/y"
	"golang.org/x/sys/unix"
)

// This file makes up for failures that Badger passes over. It has no hooks for them, so the tests hold it to the
// details that are used here instead.

// halt ends the process as a crash would, which loses nothing. A failure that Badger is about to ignore has no caller to
// be returned to, and a compaction that went on would make it permanent.
func halt(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	os.Exit(1)
}

// Badger takes a block that fails its checksum for the end of its table: a read finds an older value or none, and a
// compaction drops the rest. All that it does with the error is to format this value.
func init() { y.ErrChecksumMismatch = mismatch{} }

type mismatch struct{}

func (mismatch) Error() string {
	halt("the peer's database is damaged: a checksum does not match; replace the peer as you would one that has lost its disk")
	return "checksum mismatch"
}

const (
	// beforeTable starts what a compaction logs just before it makes each table's file.
	beforeTable = "[%d] LOG Compact. Added"
	// spareDescriptors is twice the tables that two compactions can be making at once.
	spareDescriptors = 56
	// A burst of connections gets this long to end.
	descriptorPatience = 2 * time.Second
)

// awaitDescriptors holds a compaction back, which would leave out the keys of a table whose file it cannot open.
func awaitDescriptors() {
	for began := time.Now(); !hasSpareDescriptors(); <-time.After(descriptorPatience / 20) {
		if time.Since(began) > descriptorPatience {
			halt("the peer has too many open files for its database to be safe; raise the hard limit (ulimit -n, or LimitNOFILE) and start it again")
		}
	}
}

// hasSpareDescriptors opens none, which could take the last. They are given out from the lowest, so it looks at the highest.
func hasSpareDescriptors() bool {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return true
	}
	spare := 0
	for fd := min(limit.Cur, math.MaxInt32); fd > 0 && spare < spareDescriptors; fd-- {
		if _, err := unix.FcntlInt(uintptr(fd-1), unix.F_GETFD, 0); err != nil {
			spare++
		}
	}
	return spare == spareDescriptors
}
