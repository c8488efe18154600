package local_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/sorter"
	"github.com/starling/starling/jobs/task"
)

func TestAJobPastALimitIsRefusedAndLeavesNothing(t *testing.T) {
	workIn(t, map[string]string{"in": "line\n"})
	for message, change := range map[string]func(*jobs.Spec){
		"from 1 to 10000 reducers": func(s *jobs.Spec) { s.Reducers = jobs.MaxReducers + 1 },
		"at most 1000 side files":  func(s *jobs.Spec) { s.Files = make([]jobs.File, jobs.MaxFiles+1) },
		"at most 100000 choices":   func(s *jobs.Spec) { s.Inputs = []string{strings.Repeat("{,}", 40) + "x"} },
	} {
		spec := wordcount("in")
		change(&spec)
		wantFailure(t, jobs.Job{}, spec, message)
	}

	spec := jobs.Spec{Inputs: []string{"in"}, Output: "out"}
	counting := jobs.Job{NewMapper: eachLine(func(m jobs.MapTask, _ []byte) {
		for i := range task.MaxCounters + 1 {
			m.Counter(strconv.Itoa(i)).Add(1)
		}
	})}
	wantFailure(t, counting, spec, "at most 256 counters")

	huge := jobs.Job{
		NewMapper: eachLine(func(m jobs.MapTask, _ []byte) { m.Emit(nil, make([]byte, sorter.MaxRecord+1)) }),
		NewReducer: func(jobs.Task) (jobs.Reducer, error) {
			return jobs.ReduceFunc(func([]byte, jobs.Values) error { return nil }), nil
		},
	}
	if _, err := run(t, huge, spec, 64<<20); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
		t.Errorf("a huge record gave %v", err)
	}
}

// chain returns the last of some stages, each of which reads the one before and is made by newStage.
func chain(stages int, newStage func(position int) jobs.Job) jobs.Job {
	last := newStage(0)
	for position := 1; position < stages; position++ {
		before := last
		last = newStage(position)
		last.Sources = []jobs.Source{{Stage: &before}}
	}
	return last
}

func TestAJobRunsWithTheMostStagesAndNoMore(t *testing.T) {
	workIn(t, map[string]string{"in": "line\n"})
	spec := jobs.Spec{Inputs: []string{"in"}, Output: "out"}
	copying := func(int) jobs.Job {
		return jobs.Job{NewMapper: eachLine(func(m jobs.MapTask, line []byte) { m.Emit(line, nil) })}
	}
	wantFailure(t, chain(jobs.MaxStages+1, copying), spec, "more than 256 stages")
	status, err := run(t, chain(jobs.MaxStages, copying), spec, 0)
	must(t, err)
	if got := parts(t, "out"); status.Stages != jobs.MaxStages || !slices.Equal(got, []string{"line\n"}) {
		t.Errorf("%d stages gave %q", status.Stages, got)
	}
}

func TestTheLimitOnCountersHoldsForAllStagesTogether(t *testing.T) {
	workIn(t, map[string]string{"in": "line\n"})
	spec := jobs.Spec{Inputs: []string{"in"}, Output: "out"}
	// Each stage shares half of its counters with the next.
	counting := func(position int) jobs.Job {
		return jobs.Job{NewMapper: eachLine(func(m jobs.MapTask, line []byte) {
			for i := range task.MaxCounters / 2 {
				m.Counter(strconv.Itoa(position*task.MaxCounters/4 + i)).Add(1)
			}
			m.Emit(line, nil)
		})}
	}
	if status := wantFailure(t, chain(4, counting), spec, "at most 256 counters"); len(status.Counters.User) > task.MaxCounters {
		t.Errorf("the failed job has %d counters", len(status.Counters.User))
	}
	status, err := run(t, chain(3, counting), spec, 0)
	if err != nil || len(status.Counters.User) != task.MaxCounters {
		t.Errorf("got %d counters, and %v", len(status.Counters.User), err)
	}
}

func TestALongNameOfACounterIsCut(t *testing.T) {
	workIn(t, map[string]string{"in": "line\n"})
	kept := strings.Repeat("n", 256)
	job := jobs.Job{NewMapper: eachLine(func(m jobs.MapTask, _ []byte) { m.Counter(kept + "cut").Add(1) })}
	status, err := run(t, job, jobs.Spec{Inputs: []string{"in"}, Output: "out"}, 0)
	if err != nil || !maps.Equal(status.Counters.User, map[string]int64{kept: 1}) {
		t.Errorf("got %v, and %v", status.Counters.User, err)
	}
}
