package kv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"golang.org/x/sys/unix"
)

// shedPages takes the pages of the database's tables out of the process's resident set. They stay in the system's cache.
// Badger maps every table, and writes it through that mapping, so otherwise a peer would seem to use as much memory as
// it has data, to its owner and to the OOM killer.
func shedPages(db *badger.DB) error {
	dir, err := filepath.Abs(db.Opts().Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return err
	}
	// The advice would wipe ordinary memory, so an address must not pass to any between the reading of the map and the
	// call. An iterator keeps the tables of its moment mapped, and those include any that is there both before and after.
	before := map[uint64]bool{}
	for _, t := range db.Tables() {
		before[t.ID] = true
	}
	txn := db.NewTransaction(false)
	defer txn.Discard()
	defer txn.NewIterator(badger.IteratorOptions{}).Close()
	held := map[string]bool{}
	for _, t := range db.Tables() {
		held[table.NewFilename(t.ID, dir)] = before[t.ID]
	}
	mappings, err := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		if name := strings.IndexByte(line, '/'); name < 0 || !held[strings.TrimSuffix(line[name:], "\n")] {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err != nil {
			return err
		}
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED); errno != 0 {
			return errno
		}
	}
	return err
}
