package peer

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/starling/starling/ring/routine"
)

const (
	tendInterval = 500 * time.Millisecond
	// leastSlack is how much garbage may always pile up between collections.
	leastSlack = 48 << 20
	// A process that allocates less than quietBytes in an interval is idle, and one that has allocated busyBytes since
	// it last gave memory back may have some to give.
	quietBytes = 2 << 20
	busyBytes  = 64 << 20
	// idleRounds outlast the database's pool of buffers, which lets go of one in every two seconds.
	idleRounds = 40
)

// TendHeap keeps the process's heap close to what is in use, until ctx ends, unless GOGC is set. It is for a program
// to run once, and not for each peer.
//
// Most of a busy peer's heap is the database's buffers. They hold no pointers and cost the collector nothing, yet by
// default it would let as much garbage pile up again, and take minutes to give that back once the work is over.
func TendHeap(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	var last, returnedAt uint64
	for rounds, percent := 0, 100; os.Getenv("GOGC") == "" && routine.Wait(ctx, tendInterval, nil); {
		metrics.Read(samples)
		total, live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
		if wanted := int(min(100, 1+100*max(leastSlack, scanned)/(live+1))); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
		if total-returnedAt >= busyBytes {
			rounds = idleRounds
		}
		if total-last < quietBytes && rounds > 0 {
			debug.FreeOSMemory()
			returnedAt, rounds = total, rounds-1
		}
		last = total
	}
}
