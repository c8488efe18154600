package shell

import (
	"strings"
	"testing"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

func TestAPathOverTheLimitIsNotEchoedWhole(t *testing.T) {
	for length, whole := range map[int]bool{files.MaxPath: true, files.MaxPath + 1: false} {
		it := item{shown: strings.Repeat("a", length)}
		if message := it.blame(errs.IsDirectory).Error(); strings.Contains(message, it.shown) != whole {
			t.Errorf("a path of %d bytes gave a message of %d", length, len(message))
		}
	}
}
