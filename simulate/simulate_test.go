package simulate_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

// runsAtOnce is more than go test would run in parallel on a small machine, since a run mostly waits.
var runsAtOnce = make(chan struct{}, 6)

// together runs subtests at the same time.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	t.Helper()
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() {
			runsAtOnce <- struct{}{}
			defer func() { <-runsAtOnce }()
			t.Run(name, test)
		})
	}
	running.Wait()
}

func run(t *testing.T, s scenario.Scenario, seed uint64, options simulate.Options) *report.Report {
	t.Helper()
	plan, err := s.Plan(seed, false)
	ringtest.Must(t, err)
	result, err := simulate.Run(t.Context(), plan, options)
	ringtest.Must(t, err)
	var text strings.Builder
	ringtest.Must(t, result.WriteText(&text))
	t.Log("\n" + text.String())
	return result
}

func mustPass(t *testing.T, s scenario.Scenario, seed uint64) *report.Report {
	t.Helper()
	result := run(t, s, seed, simulate.Options{})
	if !result.Passed {
		t.FailNow()
	}
	return result
}

func load(t *testing.T, name string) scenario.Scenario {
	t.Helper()
	s, err := scenario.Load(name)
	ringtest.Must(t, err)
	return s
}

func parse(t *testing.T, text string) scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse([]byte(text))
	ringtest.Must(t, err)
	return s
}

func has(spans []report.Span, wanted func(report.Span) bool) bool {
	return slices.ContainsFunc(spans, wanted)
}

func reachedEveryStep(r *report.Report) bool { return report.Count(r.Faults, report.OK) == 4 }

// evidence shows that a scenario did what it is there for.
var evidence = map[string]func(*report.Report) bool{
	"ledger-commit": reachedEveryStep,
	"job-commit": func(r *report.Report) bool {
		return reachedEveryStep(r) && has(r.Jobs, func(job report.Span) bool { return strings.Contains(job.Detail, "term 2") })
	},
	"bit-rot": func(r *report.Report) bool { return r.Faults[0].Detail != "copies damaged: 0" },
	"split-brain": func(r *report.Report) bool {
		cut := r.Faults[0]
		during := func(op report.Span) bool { return op.Peer <= 2 && op.Start > cut.Start+0.5 && op.Start < cut.End }
		return has(r.Operations, during) &&
			!has(r.Operations, func(op report.Span) bool { return during(op) && op.End < cut.Start+4 && op.Outcome == report.OK })
	},
	// The slow peer's attempts were killed, since others had won, while it was still slow.
	"straggler": func(r *report.Report) bool {
		return has(r.Tasks, func(task report.Span) bool {
			return task.Peer == 2 && task.Outcome == report.Failed && task.End-task.Start > 9 && task.End < r.Duration
		})
	},
}

func TestScenarios(t *testing.T) {
	all, err := scenario.Builtin()
	ringtest.Must(t, err)
	tests := map[string]func(*testing.T){}
	for seed := range uint64(6) {
		tests[fmt.Sprint("seed-", seed)] = func(t *testing.T) { mustPass(t, load(t, scenario.Default), seed) }
	}
	for _, s := range slices.DeleteFunc(all, func(s scenario.Scenario) bool { return s.Soak }) {
		tests[s.Name] = func(t *testing.T) {
			if result, shows := mustPass(t, s, 100), evidence[s.Name]; shows != nil && !shows(result) {
				t.Error("the run passed without reaching what it is there for")
			}
		}
	}
	if testing.Short() {
		tests = map[string]func(*testing.T){"churn": tests["churn"], "power-cut": tests["power-cut"]}
	}
	together(t, tests)
}
