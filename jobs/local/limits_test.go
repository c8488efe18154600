package local_test

import (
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
