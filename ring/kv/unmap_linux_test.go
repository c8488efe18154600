package kv

import (
	"os"
	"regexp"
	"strconv"
	"testing"
)

func TestSheddingPagesKeepsTheData(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	fill(t, store, 0, 8)
	must(t, store.Close()) // which writes a table
	store = open(t, dir)
	defer store.Close()

	for range 2 {
		wantChunks(t, store, 8)
		must(t, shedPages(store.db))
		smaps, err := os.ReadFile("/proc/self/smaps")
		must(t, err)
		resident, err := strconv.Atoi(string(regexp.MustCompile(`(?s)\.sst\n.*?Rss: +(\d+) kB`).FindSubmatch(smaps)[1]))
		if must(t, err); resident > 1024 {
			t.Fatalf("%d KiB of a table of 8 MiB are resident", resident)
		}
	}
}
