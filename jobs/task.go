package jobs

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"sync/atomic"
)

// Task is what a mapper, combiner or reducer sees of the attempt that runs it. It may be used until Finish
// returns, and from any goroutine, though records may be emitted from only one at a time.
type Task interface {
	// Context ends when the attempt has failed or is no longer wanted.
	Context() context.Context
	// Emit copies a record to the task's output. If it cannot, the attempt fails and its context ends.
	Emit(key, value []byte)
	// Counter returns the counter of that name. The job reports its sum over the attempts that won.
	Counter(name string) *atomic.Int64

	Info() Info
	// Log is the attempt's log, whose end is shown if the attempt fails.
	Log() io.Writer
	// SetStatus says in a few words what the attempt is doing.
	SetStatus(text string)
	// Alive puts off the attempt's timeout, as reading input, logging and setting the status do. It is cheap.
	Alive()

	// Dir returns the attempt's own directory, which holds the side files.
	Dir() (string, error)
	// Start runs a program in that directory, confined, until it ends or the attempt does. A program that fails
	// gives a *sandbox.ExitError. Errors that are passed on, wrapped or not, tell the engine whether to try
	// another machine.
	Start(Command) (wait func() error, err error)
}

// Info identifies an attempt.
type Info struct {
	// Job is the job's id, and User who submitted it.
	Job, User string
	IsMap     bool
	// Index is the task's place among the maps or the reduces of its stage.
	Index int
	// Attempt counts from 0, and from the next thousand under each new coordinator.
	Attempt int
	// Splits and Reducers are how many the stage has.
	Splits, Reducers int
	// FileSystem is what goes before a path to make it a URI.
	FileSystem string
}

// Command is a program for a task to run.
type Command struct {
	// Args starts with the program, which is looked for in the task's directory and then on the PATH.
	Args []string
	// Env holds NAME=VALUE pairs, which are added to a clean environment.
	Env []string
	// A nil file is the null device. The caller closes its own copies once the program has started.
	Stdin, Stdout, Stderr *os.File
}

// Split is a range of an input file, as stored.
type Split struct {
	Path           string
	Offset, Length int64
	// Index is its place among the splits of the stage.
	Index int
	// Source is a position in Job.Sources.
	Source int
}

// MapTask is the Task of a mapper.
type MapTask interface {
	Task
	// Split is where the current call of Map reads from. A task may read many. Where each has a mapper of its own,
	// it is set before NewMapper is called.
	Split() Split
	// Count adds one to the count of each key. Counts are combined in a hash table, which is several times
	// faster than Emit and a combiner. They reach the reducer as values that [Sum] adds up.
	Count(keys Keys)
}

// Mapper turns input into records. An error of kind errs.Invalid fails the job at once; after any other error,
// or a panic, the task is tried again.
type Mapper interface {
	// Map is given successive batches of the task's lines.
	Map(lines Lines) error
	// Finish is called last, and may still emit. After a failure it is called with the task's context ended.
	Finish() error
}

// Reducer turns the values of each key into output. Errors and Finish are as for [Mapper].
type Reducer interface {
	// Reduce is called for each key in order. It need not read every value.
	Reduce(key []byte, values Values) error
	Finish() error
}

// Values streams the values of one key, which need not fit in memory. Their order is unspecified.
type Values interface {
	// Next moves to the next value, and reports whether there is one.
	Next() bool
	// Value is valid until the next call of Next.
	Value() []byte
	// Key is the key that Value was emitted with. It varies only if the job sets Compare or SameGroup. It is valid
	// until the next call of Next, and must not be changed.
	Key() []byte
}

// MapFunc is a Mapper with nothing to finish.
type MapFunc func(lines Lines) error

// Map implements Mapper.
func (f MapFunc) Map(lines Lines) error { return f(lines) }

// Finish implements Mapper.
func (MapFunc) Finish() error { return nil }

// ReduceFunc is a Reducer with nothing to finish.
type ReduceFunc func(key []byte, values Values) error

// Reduce implements Reducer.
func (f ReduceFunc) Reduce(key []byte, values Values) error { return f(key, values) }

// Finish implements Reducer.
func (ReduceFunc) Finish() error { return nil }

// Sum adds up values that are unsigned varints, as those of [MapTask.Count] are.
func Sum(values Values) uint64 {
	var sum uint64
	for values.Next() {
		count, _ := binary.Uvarint(values.Value())
		sum += count
	}
	return sum
}
