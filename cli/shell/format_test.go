package shell

import (
	"math"
	"testing"
)

func TestUnits(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0", 1023: "1023", 1024: "1 K", 1025: "1.0 K", 1280: "1.3 K", -1536: "-1.5 K",
		1<<20 - 1: "1.0 M", 128 << 20: "128 M", math.MaxInt64: "8.0 E",
	} {
		if got := units(true).format(n); got != want {
			t.Errorf("%d is %q, want %q", n, got, want)
		}
	}
}
