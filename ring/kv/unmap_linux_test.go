package kv

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"testing"
)

func TestSheddingPagesKeepsTheData(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	value := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 64<<10) }
	store, err := OpenBadger(dir, log)
	must(err)
	for i := range 128 {
		must(Update(store, func(txn Txn) error { return txn.Set(fmt.Append(nil, i), value(i)) }))
	}
	must(store.Close()) // which writes a table
	store, err = OpenBadger(dir, log)
	must(err)
	defer store.Close()

	for range 2 {
		view := store.View()
		for i := range 128 {
			if got, err := view.Get(fmt.Append(nil, i)); err != nil || !bytes.Equal(got, value(i)) {
				t.Fatalf("value %d is wrong: %v", i, err)
			}
		}
		view.Close()
		must(shedPages(store.(badgerStore).db))
		smaps, err := os.ReadFile("/proc/self/smaps")
		must(err)
		resident, err := strconv.Atoi(string(regexp.MustCompile(`(?s)\.sst\n.*?Rss: +(\d+) kB`).FindSubmatch(smaps)[1]))
		if must(err); resident > 1024 {
			t.Fatalf("%d KiB of a table of 8 MiB are resident", resident)
		}
	}
}
