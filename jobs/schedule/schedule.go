// Package schedule decides which attempts of a job run where. It has no I/O, clock or goroutine of its own.
//
// The caller reports what happens with SetWorkers, Progressed and Finished. After each report, and from time to time,
// it calls Next and carries out the orders, until Done or Err says that the job is over.
package schedule

import (
	"slices"
	"time"

	"github.com/starling/starling/jobs/plan"
	"github.com/starling/starling/jobs/task"
)

// Schedule is the state of one job under one coordinator.
type Schedule struct {
	term    task.Term
	maps    []*taskState
	reduces []*taskState
	workers []*workerState // the live ones
	byID    map[task.WorkerID]*workerState
	// deserted is when the job was first seen to have no workers.
	deserted time.Time
	orders   Orders
	err      error
}

// Orders are what the caller must do.
type Orders struct {
	Start []Start
	// Kill lists attempts that are no longer wanted. Later reports of them are ignored.
	Kill []task.AttemptID
	// Record lists new winners, for a successor.
	Record []task.Winner
}

// Start is an order to run an attempt.
type Start struct {
	Attempt task.AttemptID
	Worker  task.WorkerID
	Sources []task.Source // of a reduce
}

type taskState struct {
	id      task.ID
	holders []task.WorkerID
	bytes   int64 // of a map's input
	// irregular means that bytes says little about how long the task should take.
	irregular bool

	running  []*attemptState
	attempts int
	winner   *task.Winner
	// lost means that the winning map's output cannot be had. The winner stays, since reduces may have read it.
	lost bool
	took time.Duration // by the winner, if this coordinator saw it run

	failures  int // which the task may be to blame for
	setbacks  int // which it is not
	notBefore time.Time
	avoid     task.WorkerID // where it last went wrong
}

func (t *taskState) done() bool    { return t.winner != nil && !t.lost }
func (t *taskState) waiting() bool { return !t.done() && len(t.running) == 0 }

type attemptState struct {
	id       task.AttemptID
	worker   *workerState
	started  time.Time
	moved    time.Time // when progress last changed
	progress task.Progress
	reads    task.Digest // of the map outputs that a reduce was given
}

type workerState struct {
	task.Worker
	busy int
	// A worker rests after a fault, so that one which fails fast does not swallow every task.
	faults    int
	restUntil time.Time
	held      int64 // bytes of map output
}

// New returns the schedule of a plan. Winners are those that earlier coordinators recorded, in any order.
func New(p plan.Plan, term task.Term, winners []task.Winner) *Schedule {
	s := &Schedule{term: term}
	for i, m := range p.Maps {
		id := task.ID{Kind: task.Map, Index: i}
		s.maps = append(s.maps, &taskState{id: id, holders: m.Holders, bytes: m.Bytes(), irregular: m.Compressed()})
	}
	for i := range p.Setup.Reducers {
		s.reduces = append(s.reduces, &taskState{id: task.ID{Kind: task.Reduce, Index: i}})
	}
	for _, winner := range winners {
		if t := s.task(winner.Attempt.Task); t.winner == nil || winner.Attempt.After(t.winner.Attempt) {
			t.winner, t.attempts = &winner, winner.Attempt.Number
		}
	}
	s.dropStaleReduces()
	return s
}

func (s *Schedule) task(id task.ID) *taskState {
	if id.Kind == task.Map {
		return s.maps[id.Index]
	}
	return s.reduces[id.Index]
}

// last returns the tasks that write the job's output.
func (s *Schedule) last() []*taskState {
	if len(s.reduces) > 0 {
		return s.reduces
	}
	return s.maps
}

func allDone(tasks []*taskState) bool {
	return !slices.ContainsFunc(tasks, func(t *taskState) bool { return !t.done() })
}

// Done reports whether every part of the output has been written.
func (s *Schedule) Done() bool { return allDone(s.last()) }

// Err returns the reason why the job cannot finish, if there is one.
func (s *Schedule) Err() error { return s.err }

// Parts returns the attempts whose files make up the output of a job that is done.
func (s *Schedule) Parts() []task.AttemptID {
	var parts []task.AttemptID
	for _, t := range s.last() {
		parts = append(parts, t.winner.Attempt)
	}
	return parts
}

// Status returns a snapshot that shares nothing with the schedule.
func (s *Schedule) Status() task.Status {
	status := task.Status{Phase: task.Reducing}
	for _, t := range slices.Concat(s.maps, s.reduces) {
		if t.winner != nil {
			status.Counters.Add(t.winner.Counters)
		}
	}
	mapping := !allDone(s.maps) && (len(s.reduces) == 0 || slices.ContainsFunc(s.reduces, (*taskState).waiting))
	switch {
	case s.Done():
		status.Phase = task.Publishing
	case mapping:
		status.Phase = task.Mapping
	}

	for _, t := range s.maps {
		done := t.winner != nil && (!t.lost || !mapping)
		status.Maps.Bytes += t.bytes
		status.Maps.BytesDone += int64(t.count(&status.Maps, done) * float64(t.bytes))
	}
	var reduced float64
	for _, t := range s.reduces {
		reduced += t.count(&status.Reduces, t.done())
	}
	if len(s.reduces) > 0 {
		status.Reduces.Bytes = status.Counters.MapOutputBytes
		status.Reduces.BytesDone = int64(reduced / float64(len(s.reduces)) * float64(status.Reduces.Bytes))
	}
	return status
}

// count adds t to a tally, and returns the fraction of it that is done.
func (t *taskState) count(tally *task.Tally, done bool) float64 {
	tally.Total++
	tally.Attempts += t.attempts
	if done {
		tally.Done++
		return 1
	}
	var furthest float64
	for _, a := range t.running {
		furthest = max(furthest, a.fraction())
	}
	return furthest
}

func (a *attemptState) fraction() float64 {
	if a.progress.Total == 0 {
		return 0
	}
	return min(float64(a.progress.Done)/float64(a.progress.Total), 1)
}
