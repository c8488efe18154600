package attempt

import (
	"context"

	"github.com/dustin/go-humanize"

	"github.com/starling/starling/jobs/internal/sorter"
	"github.com/starling/starling/ring/errs"
)

// A long run takes more fresh memory to sort, but a reduce has to merge the runs of all maps. So they are as short as
// leaves the job with about runsPerJob of them, between these bounds.
const (
	minRun, maxRun = 16 << 20, 256 << 20
	runsPerJob     = 16
)

var errRecordTooLarge = errs.Invalid.New("a record is larger than the limit of %s", humanize.IBytes(sorter.MaxRecord))

// runBuffer holds the records of a run, and has spill drain it whenever it is full.
type runBuffer struct {
	*sorter.Buffer
	spill func()
	fail  context.CancelCauseFunc
}

func (a *attempt) newBuffer(memory int64, spill func()) *runBuffer {
	return &runBuffer{sorter.NewBuffer(int(min(memory, max(a.Setup.TextSize/runsPerJob, minRun), maxRun))), spill, a.fail}
}

func (b *runBuffer) add(key, value []byte) {
	if b.Add(key, value) {
		return
	}
	if b.spill(); !b.Add(key, value) {
		b.fail(errRecordTooLarge)
	}
}
