// Package soak reads what a peer's process uses of its machine, and judges whether that levels off in a long run.
package soak

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/starling/starling/simulate/scenario"
)

// Resource is something that a peer could leak.
type Resource string

// The resources.
const (
	Resident   Resource = "resident"
	Heap       Resource = "heap"
	Goroutines Resource = "goroutines"
	// Descriptors leave out the one for each table of the database, whose number jumps when it is compacted.
	Descriptors Resource = "descriptors"
	Database    Resource = "database"
	// Files is the rest of the data directory: large blocks, scratch files and tasks' directories.
	Files Resource = "files"
)

// gauge is how a resource is read and judged.
type gauge struct {
	Resource
	// metric is empty for what is read from the disk.
	metric string
	bytes  bool
	// slack is the growth that is put down to chance, on top of a tenth.
	slack int64
}

var gauges = []gauge{
	{Resident, "process_resident_memory_bytes", true, 8 << 20},
	{Heap, "go_memstats_heap_alloc_bytes", true, 2 << 20},
	{Goroutines, "go_goroutines", false, 5},
	{Descriptors, "process_open_fds", false, 3},
	{Database, "", true, 16 << 20},
	{Files, "", true, 2 << 20},
}

// Use is how much a peer has of each resource.
type Use map[Resource]int64

// Reading is one peer's use at one moment.
type Reading struct {
	// At is in seconds since the workload began.
	At   float64       `json:"at"`
	Peer scenario.Peer `json:"peer"`
	Use  Use           `json:"use"`
}

// Trend is the course of one peer's use of one resource.
type Trend struct {
	Peer     scenario.Peer `json:"peer"`
	Resource Resource      `json:"resource"`
	// Floors are the lowest decile in each third of the run. Garbage collection, compaction and tasks come and go
	// above the floor, and a leak lifts it.
	Floors [3]int64 `json:"floors"`
	Peak   int64    `json:"peak"`
	// Halved says that after the first third it fell to half of its peak so far.
	Halved bool `json:"halved"`
}

func (t Trend) String() string {
	show := humanize.Comma
	if slices.ContainsFunc(gauges, func(g gauge) bool { return g.Resource == t.Resource && g.bytes }) {
		show = func(size int64) string { return humanize.IBytes(uint64(max(size, 0))) }
	}
	return fmt.Sprintf("peer %d, %s: floors of %s, %s and %s, and a peak of %s",
		t.Peer, t.Resource, show(t.Floors[0]), show(t.Floors[1]), show(t.Floors[2]), show(t.Peak))
}

// leastReadings is how many it takes, in a third of a run, to know its floor.
const leastReadings = 3

// Judge fails if a peer's floor is higher in the last third of a run than in the second. The first is for warming up.
// lifelong are the peers that ran throughout: a restart would hide a leak.
func Judge(readings []Reading, lifelong []scenario.Peer, run time.Duration) (trends []Trend, err error) {
	if len(lifelong) == 0 {
		return nil, errors.New("no peer lived through the whole run")
	}
	for _, peer := range lifelong {
		for _, g := range gauges {
			trend, known := follow(readings, peer, g.Resource, run)
			if !known {
				return trends, errors.Join(err, fmt.Errorf("peer %d has too few readings of %s", peer, g.Resource))
			}
			trends = append(trends, trend)
			if g.grows(trend) {
				err = errors.Join(err, errors.New(trend.String()))
			}
		}
	}
	return trends, err
}

func (g gauge) grows(t Trend) bool {
	// The database gathers some 75 MiB between compactions, which may be further apart than a third of the run. Then
	// its floors say only when those came, and what counts is how much they freed.
	if g.Resource == Database && t.Halved {
		return false
	}
	return t.Floors[2] > t.Floors[1]+t.Floors[1]/10+g.slack
}

func follow(readings []Reading, peer scenario.Peer, resource Resource, run time.Duration) (_ Trend, known bool) {
	trend := Trend{Peer: peer, Resource: resource}
	var thirds [3][]int64
	for _, r := range readings {
		if amount, read := r.Use[resource]; read && r.Peer == peer {
			third := min(int(3*r.At/run.Seconds()), 2)
			thirds[third], trend.Peak = append(thirds[third], amount), max(trend.Peak, amount)
			trend.Halved = trend.Halved || third > 0 && amount <= trend.Peak/2
		}
	}
	for i, amounts := range thirds {
		if len(amounts) < leastReadings {
			return trend, false
		}
		slices.Sort(amounts)
		trend.Floors[i] = amounts[len(amounts)/10]
	}
	return trend, true
}
