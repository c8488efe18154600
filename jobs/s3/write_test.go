package s3

import (
	"errors"
	"strings"
	"testing"

	"github.com/starling/starling/ring/errs"
)

// room is how many bytes the parts of one upload hold.
func room(fileSize int64) (total int64) {
	for index := range maxParts {
		total += int64(partSize(fileSize, index))
	}
	return total
}

func TestAFileFitsItsPartsOrIsRefused(t *testing.T) {
	if got := room(0) >> 30; got != 484 {
		t.Errorf("a file of unknown size may have %d GiB", got)
	}
	for _, size := range []int64{1, maxParts * minPart, maxParts*minPart + 1, 5 << 40} {
		if got := room(size); got < size {
			t.Errorf("a file of %d bytes has room for %d", size, got)
		}
	}
	full := (&Bucket{name: "bucket"}).Create(t.Context(), "key", WriteOptions{})
	full.begun = maxParts
	if _, err := full.Write([]byte("x")); err != nil {
		t.Fatal(err)
	}
	if err := full.Commit(); !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), "too large for the 10000 parts") {
		t.Errorf("one part too many gave %v", err)
	}
}
