// Package task holds the messages between a coordinator and its workers. Package wire can encode all of them.
package task

import (
	"cmp"
	"fmt"
)

// JobID names one run of a job.
type JobID string

// Term rises by one whenever another coordinator takes a job over. The first is 1.
type Term uint64

// Lease is a coordinator's claim on a job.
type Lease struct {
	Job  JobID
	Term Term
}

// WorkerID names a worker, and the copies of input that are local to it.
type WorkerID string

// Worker is a live worker.
type Worker struct {
	ID WorkerID
	// Slots is how many attempts it runs at once.
	Slots int
}

// Kind tells maps from reduces.
type Kind uint8

// The kinds of task.
const (
	Map Kind = iota
	Reduce
)

func (k Kind) String() string {
	if k == Map {
		return "map"
	}
	return "reduce"
}

// ID names a task within its job.
type ID struct {
	Kind  Kind
	Index int
}

func (id ID) String() string { return fmt.Sprintf("%s-%05d", id.Kind, id.Index) }

// Part is the name of the task's file in the job's output.
func (id ID) Part() string { return fmt.Sprintf("part-%.1s-%05d", id.Kind, id.Index) }

// AttemptID names one try at a task. It is unique within the job, across coordinators.
type AttemptID struct {
	Task   ID
	Term   Term
	Number int
}

// String is also the name of the attempt's file in the staging area.
func (id AttemptID) String() string { return fmt.Sprintf("%s.%d.%d", id.Task, id.Term, id.Number) }

// After reports whether id was started later than other, an attempt at the same task.
func (id AttemptID) After(other AttemptID) bool {
	return cmp.Or(cmp.Compare(id.Term, other.Term), cmp.Compare(id.Number, other.Number)) > 0
}
