package kv

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/starling/starling/ring/routine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) badgerStore {
	t.Helper()
	store, err := OpenBadger(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	return store.(badgerStore)
}

// A chunk is sixteen values that make a mebibyte, with keys all over the range of the others'.
const perChunk = 16

func keyOf(i int) []byte   { return fmt.Appendf(nil, "%02d/%d", i%perChunk, i) }
func valueOf(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 64<<10) }

func fill(t *testing.T, store Store, from, to int) {
	t.Helper()
	for chunk := from; chunk < to; chunk++ {
		must(t, Update(store, func(txn Txn) error {
			for i := chunk * perChunk; i < (chunk+1)*perChunk; i++ {
				must(t, txn.Set(keyOf(i), valueOf(i)))
			}
			return nil
		}))
	}
}

func wantChunks(t *testing.T, store Store, chunks int) {
	t.Helper()
	view := store.View()
	defer view.Close()
	for i := range chunks * perChunk {
		if got, err := view.Get(keyOf(i)); err != nil || !bytes.Equal(got, valueOf(i)) {
			t.Fatalf("value %d has %d bytes, and is wrong (%v)", i, len(got), err)
		}
	}
}

// childDir is set in a process that runs one test again, to do the part of it that ends the process.
var childDir = os.Getenv("KV_TEST_DIR")

func wantChildToStop(t *testing.T, dir, words string) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=20s")
	child.Env = append(os.Environ(), "KV_TEST_DIR="+dir)
	if output, err := child.CombinedOutput(); err == nil || !strings.Contains(string(output), words) {
		t.Errorf("the process has ended with %v and said %q", err, output)
	}
}

func TestADamagedTableStopsTheProcess(t *testing.T) {
	if childDir != "" {
		wantChunks(t, open(t, childDir), 1)
		return
	}
	dir := t.TempDir()
	store := open(t, dir)
	fill(t, store, 0, 1)
	must(t, store.Close()) // which writes a table
	table := filepath.Join(dir, "000001.sst")
	data, err := os.ReadFile(table)
	must(t, err)
	data[len(data)/3] ^= 1
	must(t, os.WriteFile(table, data, 0o600))
	wantChildToStop(t, dir, "database is damaged")
}

func TestACompactionDoesNotGoOnWithoutDescriptors(t *testing.T) {
	const newTables = 5 // as many as start a compaction
	if childDir != "" {
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 40, Max: 40}))
		store := open(t, childDir)
		for store.db.Levels()[0].NumTables > 0 && routine.Wait(t.Context(), time.Millisecond, nil) {
			continue
		}
		return
	}
	dir := t.TempDir()
	for table := range newTables {
		store := open(t, dir)
		fill(t, store, table, table+1)
		must(t, store.Close())
	}
	wantChildToStop(t, dir, "ulimit -n")
	store := open(t, dir)
	defer store.Close()
	wantChunks(t, store, newTables)
}

// Badger empties a log before it deletes it, and makes one before it gives it a size.
func TestALogThatACrashHasLeftEmptyIsNoObstacle(t *testing.T) {
	for _, name := range []string{"00009.mem", "000009.vlog"} {
		dir := t.TempDir()
		store := open(t, dir)
		fill(t, store, 0, 1)
		must(t, store.Close())
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		store = open(t, dir)
		wantChunks(t, store, 1)
		must(t, store.Close())
	}
}
