package kv

import (
	"context"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/starling/starling/ring/routine"
)

func TestSheddingPagesKeepsTheData(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	fill(t, store, 0, 8)
	must(t, store.Close()) // which writes a table
	store = open(t, dir)
	defer store.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	wantChunks(t, store, 8)
	for resident := residentKiB(t); resident > 1024; resident = residentKiB(t) {
		if !routine.Wait(ctx, 10*time.Millisecond, nil) {
			t.Fatalf("%d KiB of a table of 8 MiB stay resident", resident)
		}
	}
	wantChunks(t, store, 8)
}

func residentKiB(t *testing.T) int {
	smaps, err := os.ReadFile("/proc/self/smaps")
	must(t, err)
	resident, err := strconv.Atoi(string(regexp.MustCompile(`(?s)\.sst\n.*?Rss: +(\d+) kB`).FindSubmatch(smaps)[1]))
	must(t, err)
	return resident
}
