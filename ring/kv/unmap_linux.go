package kv

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"golang.org/x/sys/unix"

	"github.com/starling/starling/ring/routine"
)

const (
	// While pages are being mapped, they are shed as often as takes a small part of one core.
	busyInterval = 100 * time.Millisecond
	shedRest     = 20
	// busyBytes is how much may be mapped before that is worth it. Less is shed at the pace of quietInterval.
	busyBytes     = 32 << 20
	quietBytes    = 1 << 20
	quietInterval = time.Second
)

// keepShedding calls shedPages whenever the mapped part of the resident set has grown, until ctx ends.
func keepShedding(ctx context.Context, db *badger.DB, log *slog.Logger) {
	var least int
	var shedAt time.Time
	for pause := quietInterval; routine.Wait(ctx, pause, nil); {
		mapped := mappedBytes()
		least = min(least, mapped)
		if pause = busyInterval; mapped-least < quietBytes {
			pause = quietInterval
		} else if mapped-least >= busyBytes || time.Since(shedAt) >= 2*quietInterval {
			shedAt = time.Now()
			if err := shedPages(db); err != nil {
				log.Debug("the database's pages stay resident", "error", err)
			}
			least, pause = mappedBytes(), max(pause, shedRest*time.Since(shedAt))
		}
	}
}

// mappedBytes is the part of the resident set that is in files, or zero if that cannot be told.
func mappedBytes() int {
	var size, resident, shared int
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &resident, &shared)
	return shared * os.Getpagesize()
}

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
