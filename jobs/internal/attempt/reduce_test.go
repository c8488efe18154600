package attempt

import (
	"testing"

	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/internal/shuffle"
	"github.com/starling/starling/jobs/internal/spool"
)

func TestMergesAreBounded(t *testing.T) {
	const memory = 8 << 20
	for _, c := range []struct{ runs, spools, frame, want int }{
		{maxFanIn, 3, 1, maxFanIn},
		{maxFanIn + 1, 3, 1, 2},
		{3 * maxFanIn, 3, 1, maxFanIn},
		{maxFanIn, maxFanIn, 1, maxSpools},
		{20, 3, memory / 4, 4},
		{20, 3, 2 * memory, 2},
	} {
		runs := make([]shuffle.Run, c.runs)
		spools := make([]spool.Spool, c.spools)
		for i := range runs {
			runs[i].Spool = &spools[i%c.spools]
			runs[i].Segment = segment.Segment{MaxFrame: c.frame}
		}
		if got := nextMerge(runs, memory); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
