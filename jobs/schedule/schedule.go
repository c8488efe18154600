// Package schedule decides which attempts of a job run where. It has no I/O, clock or goroutine of its own.
//
// The caller reports what happens with SetWorkers, Progressed and Finished. After each report, and from time to time,
// it calls Next and carries out the orders, until Done or Err says that the job is over.
package schedule

import (
	"time"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/plan"
	"github.com/starling/starling/jobs/task"
)

// Schedule is the state of one stage of a job under one coordinator.
type Schedule struct {
	term    task.Term
	plan    plan.Plan
	maps    []*taskState
	reduces []*taskState
	// left counts the tasks of each kind that are not done.
	left    map[task.Kind]int
	workers []*workerState // the live ones
	byID    map[task.WorkerID]*workerState
	// deserted is when the job was first seen to have no workers.
	deserted time.Time
	orders   Orders
	err      error

	// notes holds the times and the warnings. The times have been counted up to clock.
	notes    task.Status
	clock    time.Time
	counters map[string]bool // the names of the job's own, from every stage so far
	warned   map[string]bool // the errors that a task has been tried again after
}

// Orders are what the caller must do.
type Orders struct {
	Start []Start
	// Kill lists attempts that are no longer wanted. Later reports of them are ignored.
	Kill []task.AttemptID
	// Record lists new winners, for a successor.
	Record []task.Winner
	// Ended lists the attempts that are over, for the job's history.
	Ended []task.Attempt
}

// Start is an order to run an attempt.
type Start struct {
	Attempt task.AttemptID
	Worker  task.WorkerID
	Peer    string        // its name
	Sources []task.Source // of a reduce
}

type taskState struct {
	id      task.ID
	limits  jobs.Limits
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
	lastFault string
	wasted    time.Duration // on the failures
	notBefore time.Time
	avoid     task.WorkerID // where it last went wrong
}

func (t *taskState) done() bool    { return t.winner != nil && !t.lost }
func (t *taskState) waiting() bool { return !t.done() && len(t.running) == 0 }

type attemptState struct {
	id          task.AttemptID
	worker      *workerState
	speculative bool
	started     time.Time // or left the worker's queue
	moved       time.Time // when progress last changed
	progress    task.Progress
	reads       task.Digest // of the map outputs that a reduce was given
}

type workerState struct {
	task.Worker
	index int // among the live ones
	busy  int
	// A worker rests after a fault, so that one which fails fast does not swallow every task.
	faults    int
	restUntil time.Time
	held      int64 // bytes of map output
	// unfit holds why it cannot run maps, or reduces.
	unfit map[task.Kind]*task.Failure
}

// New returns the schedule of a plan. Winners are those that earlier coordinators recorded, in any order.
func New(p plan.Plan, term task.Term, winners []task.Winner) *Schedule {
	s := &Schedule{term: term, plan: p, counters: map[string]bool{}, warned: map[string]bool{}}
	for i, m := range p.Maps {
		id := task.ID{Stage: p.Stage, Kind: task.Map, Index: i}
		s.maps = append(s.maps, &taskState{id: id, limits: p.Setup.Spec.Map, holders: m.Holders, bytes: m.Bytes(), irregular: m.Compressed()})
	}
	for i := range p.Setup.Reducers {
		s.reduces = append(s.reduces, &taskState{id: task.ID{Stage: p.Stage, Kind: task.Reduce, Index: i}, limits: p.Setup.Spec.Reduce})
	}
	s.left = map[task.Kind]int{task.Map: len(s.maps), task.Reduce: len(s.reduces)}
	s.admitCounters(p.Before.Counters)
	for _, winner := range winners {
		if winner.Attempt.Task.Stage != p.Stage {
			continue
		}
		s.admitCounters(winner.Counters)
		if t := s.task(winner.Attempt.Task); t.winner == nil || winner.Attempt.After(t.winner.Attempt) {
			s.setWinner(t, &winner, false)
			t.attempts = winner.Attempt.Number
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

// setWinner is the only way in which a task becomes done, or ceases to be.
func (s *Schedule) setWinner(t *taskState, winner *task.Winner, lost bool) {
	if t.done() {
		s.left[t.id.Kind]++
	}
	if t.winner, t.lost = winner, lost; t.done() {
		s.left[t.id.Kind]--
	}
}

func (s *Schedule) mapped() bool { return s.left[task.Map] == 0 }

// Done reports whether every part of the output has been written.
func (s *Schedule) Done() bool { return s.left[task.Reduce] == 0 && (len(s.reduces) > 0 || s.mapped()) }

// Err returns the reason why the job cannot finish, if there is one.
func (s *Schedule) Err() error { return s.err }

// Parts returns the attempts whose files make up the output of a stage that is done.
func (s *Schedule) Parts() []task.AttemptID {
	var parts []task.AttemptID
	for _, t := range s.last() {
		if !s.plan.Setup.Shape.Output.Lazy || t.winner.Counters.OutputRecords > 0 {
			parts = append(parts, t.winner.Attempt)
		}
	}
	return parts
}
