package task

import (
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/ring/errs"
)

// FileRef pins the exact content of an input file. Only the storage that made it can read it.
type FileRef []byte

// Staging names the hidden place where a job's output is built. Only the storage that made it can read it.
type Staging []byte

// Split is a range of an input file. It stands for the lines that start after its first byte and no later than
// its end; the split at offset 0 also has the first line.
type Split struct {
	Path     string
	Ref      FileRef
	FileSize int64
	Offset   int64
	Length   int64
}

// Setup is what all the tasks of a job share.
type Setup struct {
	Spec    jobs.Spec
	Staging Staging
	// Reducers is zero for a job that only maps.
	Reducers int
	// Cuts are the first keys of every reducer but the first, for a job in total order.
	Cuts [][]byte
}

// Source lists the map outputs that one worker holds.
type Source struct {
	Worker  WorkerID
	Outputs []AttemptID
}

// Assignment asks a worker to run an attempt.
type Assignment struct {
	Lease   Lease
	Attempt AttemptID
	Setup   Setup
	Splits  []Split  // of a map
	Sources []Source // of a reduce
}

// Fetch asks a worker for one partition of some of its map outputs.
type Fetch struct {
	Job       JobID
	Outputs   []AttemptID
	Partition int
}

// Progress is how much of its input an attempt has read, in bytes. The Total of a reduce is zero until it has
// fetched everything, after which it needs no other worker.
type Progress struct {
	Done  int64
	Total int64
}

// Digest stands for the content of map output.
type Digest uint64

// Outcome is how an attempt ended.
type Outcome struct {
	// Failure is nil if the attempt succeeded.
	Failure *errs.Wire
	// Lost lists the map outputs that a failed reduce found missing, damaged or out of reach.
	Lost []AttemptID
	// Digest is that of a map's output.
	Digest   Digest
	Counters Counters
}

// Winner is the attempt whose result stands for its task.
type Winner struct {
	Attempt AttemptID
	Worker  WorkerID
	// Digest is that of a map's output, or of all the map outputs that a reduce read.
	Digest   Digest
	Counters Counters
}
