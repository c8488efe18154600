package cli

import (
	"strings"
	"testing"

	"github.com/starling/starling/blockstore/fsck"
)

func TestALostFileIsNotBuried(t *testing.T) {
	var text strings.Builder
	list := findingList{out: &text}
	for range 1000 {
		list.print(fsck.Finding{Path: "/short", Problem: fsck.UnderReplicated})
	}
	list.print(fsck.Finding{Path: "/lost", Problem: fsck.Missing})
	list.print(fsck.Finding{Path: "/scratched", Problem: fsck.UnderReplicated, DamagedCopies: 1})
	for part, want := range map[string]int{"/short": listedShort, "--json lists": 1, "/lost": 1, "/scratched": 1} {
		if got := strings.Count(text.String(), part); got != want {
			t.Errorf("%q is printed %d times, not %d", part, got, want)
		}
	}
}
