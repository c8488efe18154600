package schedule_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/jobs/schedule"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// triesUntilFailure fails each attempt after it has run for a while, with the last words that it is given.
func triesUntilFailure(t *testing.T, attempts int, took time.Duration, lastWords ...string) *task.Failure {
	s := newScript(t, "ab", 0, "a")
	s.plan.Setup.Spec.Map.Attempts = attempts
	s.plan.Maps[0].Splits[0].Path = "/in"
	s.Schedule = schedule.New(s.plan, 1, nil)
	s.live("ab")
	for try := 0; s.Err() == nil; try++ {
		name := []string{"m0@a", "m0@b"}[try%2]
		s.after(0, name)
		s.now = s.now.Add(took)
		s.Finished(s.now, s.running[name], task.Outcome{Failure: errs.ToWire(errors.New("exit 1")), LogTail: "started\n" + lastWords[try%len(lastWords)]})
	}
	return s.Status().Failure
}

func TestARepeatedErrorEndsTheJobIfItCostsTime(t *testing.T) {
	for _, c := range []struct {
		attempts, want int
		took           time.Duration
		lastWords      []string
	}{
		{0, 2, time.Minute, []string{"KeyError"}},
		{0, 4, time.Minute, []string{"KeyError", "connection refused"}},
		{0, 4, time.Second, []string{"KeyError"}},
		{7, 7, time.Minute, []string{"KeyError"}},
		{1, 1, time.Second, []string{"KeyError"}},
	} {
		if got := triesUntilFailure(t, c.attempts, c.took, c.lastWords...).Tries; got != c.want {
			t.Errorf("%+v: %d tries", c, got)
		}
	}
	const want = "map-00000 failed 2 times: exit 1\n  peer: b\n  input: /in, bytes 0 to 100\n  its error output ends:\n    started\n    KeyError"
	if got := triesUntilFailure(t, 0, time.Minute, "KeyError").Error(); got != want {
		t.Errorf("the message is %q", got)
	}
}

func (s *script) unfit(name string) {
	s.Finished(s.now, s.running[name], task.Outcome{Failure: errs.ToWire(errors.New("no python3")), Unfit: true})
}

func TestAPeerThatCannotRunATaskIsPassedOver(t *testing.T) {
	s := newScript(t, "ab", 1, "a", "a")
	s.after(0, "m0@a")
	s.unfit("m0@a")
	s.after(0, "m0@b")
	s.win(1, "m0@b")
	s.after(0, "m1@b")
	s.win(1, "m1@b")
	if got := s.Status().Warnings; !slices.Equal(got, []string{"peer a is passed over: no python3"}) {
		t.Errorf("the warnings are %q", got)
	}
	s.after(0, "r0@a") // which may need nothing of the kind
	s.unfit("r0@a")
	s.after(0, "r0@b")
	if s.unfit("r0@b"); s.Err() == nil || !strings.Contains(s.Err().Error(), "no python3") {
		t.Errorf("with no peer left, the job's error is %v", s.Err())
	}
}

func TestEveryWaitHasAReason(t *testing.T) {
	s := newScript(t, "a", 0, "a")
	want := func(reason string) {
		t.Helper()
		if got := s.Status().Waiting; got != reason {
			t.Errorf("it waits %q, not %q", got, reason)
		}
	}
	s.after(0, "m0@a")
	s.Progressed(s.now, s.running["m0@a"], task.Progress{Waiting: "for a core"})
	want("for a core on a")
	s.progress("m0@a", 1)
	want("")
	s.fail("m0@a", errs.Unavailable)
	s.after(0, "")
	want("to try map-00000 again: " + errs.Unavailable.Error())
	s.live("")
	s.after(0, "")
	want("for a live peer that can run its tasks")
}

func TestASuccessorHoldsAJobToTheLimitOnCounters(t *testing.T) {
	s := newScript(t, "a", 0, "a", "a")
	winWith := func(name string, counters int) {
		own := map[string]int64{}
		for i := range counters {
			own[fmt.Sprint(name, i)] = 1
		}
		s.Finished(s.now, s.running[name], task.Outcome{Counters: task.Counters{User: own}})
	}
	s.after(0, "m0@a")
	winWith("m0@a", task.MaxCounters)
	s.after(0, "m1@a")
	s.Schedule = schedule.New(s.plan, 2, s.recorded)
	s.live("a")
	s.after(0, "m1@a")
	winWith("m1@a", 1)
	s.after(0, "")
	if !errors.Is(s.Err(), task.ErrTooManyCounters) || len(s.recorded) != 1 {
		t.Errorf("the job's error is %v, with %d winners", s.Err(), len(s.recorded))
	}
}
