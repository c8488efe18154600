// Package report is what happened in a simulation, and its rendering for a terminal and a browser.
package report

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/simulate/scenario"
	"github.com/starling/starling/simulate/soak"
)

// Seconds is a time since the workload began, or a length of time.
type Seconds float64

func (s Seconds) String() string { return fmt.Sprintf("%.2fs", float64(s)) }

// Outcome is how something ended.
type Outcome string

// The outcomes.
const (
	OK      Outcome = "ok"
	Refused Outcome = "refused" // rightly, such as a rename of a file that is not there
	Failed  Outcome = "failed"  // and had no effect
	Unknown Outcome = "unknown"
)

// Span is something that took a while: a fault, an operation, a job or a task.
type Span struct {
	What    string        `json:"what"`
	Peer    scenario.Peer `json:"peer,omitempty"`
	Start   Seconds       `json:"start"`
	End     Seconds       `json:"end"`
	Outcome Outcome       `json:"outcome"`
	Detail  string        `json:"detail,omitempty"`
}

// Sample is the cluster's status at one moment.
type Sample struct {
	At              Seconds `json:"at"`
	Alive           int     `json:"alive"`
	Available       bool    `json:"available"`
	Settled         bool    `json:"settled"`
	UnderReplicated int     `json:"under_replicated"`
}

// CheckName names something that must hold.
type CheckName string

// The checks.
const (
	History  CheckName = "history"
	Files    CheckName = "files"
	Deletes  CheckName = "deletes"
	Quotas   CheckName = "quotas"
	Jobs     CheckName = "jobs"
	Settling CheckName = "settling"
	Copies   CheckName = "copies"
	Peers    CheckName = "peers"
	Progress CheckName = "progress"
	Growth   CheckName = "growth"
)

// Check is a check and what it found.
type Check struct {
	Name  CheckName `json:"name"`
	Claim string    `json:"claim"`
	// Ran is not set if the cluster never got well enough for it to finish.
	Ran        bool     `json:"ran"`
	Violations []string `json:"violations"`
}

var checks = []Check{
	{Name: History, Claim: "the namespace's history is linearizable"},
	{Name: Files, Claim: "every acknowledged file is intact"},
	{Name: Deletes, Claim: "nothing deleted has come back"},
	{Name: Quotas, Claim: "quotas hold, and count what is there"},
	{Name: Jobs, Claim: "each job's output is right and whole, or absent"},
	{Name: Settling, Claim: "the cluster settles once faults stop"},
	{Name: Copies, Claim: "every block has all its copies, and none is an orphan"},
	{Name: Peers, Claim: "no peer stopped without cause"},
	{Name: Progress, Claim: "enough operations and jobs succeeded"},
}

var growthCheck = Check{Name: Growth, Claim: "memory, goroutines, descriptors and disk use level off"}

// Report is a whole run.
type Report struct {
	Scenario  string  `json:"scenario"`
	Seed      uint64  `json:"seed"`
	Peers     int     `json:"peers"`
	Processes bool    `json:"processes"`
	Duration  Seconds `json:"duration"`
	// Took also covers settling and checking.
	Took   Seconds `json:"took"`
	Passed bool    `json:"passed"`
	// Replay is the command that runs the same plan.
	Replay string  `json:"replay"`
	Checks []Check `json:"checks"`

	Faults []Span `json:"faults"`
	// Outages are the times that each peer's process was not running.
	Outages    []Span   `json:"outages"`
	Operations []Span   `json:"operations"`
	Jobs       []Span   `json:"jobs"`
	Tasks      []Span   `json:"tasks"`
	Samples    []Sample `json:"samples"`
	// Readings and Trends are those of a soak.
	Readings []soak.Reading `json:"readings,omitempty"`
	Trends   []soak.Trend   `json:"trends,omitempty"`
}

// Violations returns what a check found.
func (r *Report) Violations(name CheckName) []string { return r.check(name).Violations }

func (r *Report) check(name CheckName) *Check {
	return &r.Checks[slices.IndexFunc(r.Checks, func(c Check) bool { return c.Name == name })]
}

// Count counts the spans that had any of some outcomes.
func Count(spans []Span, outcomes ...Outcome) (count int) {
	for _, span := range spans {
		if slices.Contains(outcomes, span.Outcome) {
			count++
		}
	}
	return count
}

// maxViolations keeps one broken block from filling the report with its consequences.
const maxViolations = 10

// Recorder fills in a report. It is safe for concurrent use.
type Recorder struct {
	mu     sync.Mutex
	began  time.Time
	report Report
}

// NewRecorder starts the report of a plan.
func NewRecorder(plan scenario.Plan) *Recorder {
	r := &Recorder{began: time.Now(), report: Report{
		Scenario: plan.Name, Seed: plan.Seed, Peers: plan.Peers, Duration: Seconds(plan.Duration.Seconds()), Checks: slices.Clone(checks),
		Faults: []Span{}, Outages: []Span{}, Operations: []Span{}, Jobs: []Span{}, Tasks: []Span{}, Samples: []Sample{},
	}}
	if plan.Soak {
		r.report.Checks = append(r.report.Checks, growthCheck)
	}
	for i := range r.report.Checks {
		r.report.Checks[i].Violations = []string{}
	}
	return r
}

// Edit calls edit with the report so far.
func (r *Recorder) Edit(edit func(*Report)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.report)
}

// Begin sets the clock to zero.
func (r *Recorder) Begin() { r.Edit(func(*Report) { r.began = time.Now() }) }

// Now is the time since Begin. It is not to be called from within Edit.
func (r *Recorder) Now() (now Seconds) {
	r.Edit(func(*Report) { now = Seconds(time.Since(r.began).Seconds()) })
	return now
}

// Violate records that a check does not hold.
func (r *Recorder) Violate(name CheckName, violation error) {
	r.Edit(func(report *Report) {
		if c := report.check(name); len(c.Violations) < maxViolations {
			c.Violations = append(c.Violations, violation.Error())
		}
	})
}

// Ran records that checks have been carried through.
func (r *Recorder) Ran(names ...CheckName) {
	r.Edit(func(report *Report) {
		for _, name := range names {
			report.check(name).Ran = true
		}
	})
}

// Finish returns the report. Nothing may be recorded afterwards.
func (r *Recorder) Finish() *Report {
	r.report.Took = r.Now()
	r.report.Passed = !slices.ContainsFunc(r.report.Checks, func(c Check) bool { return !c.Ran || len(c.Violations) > 0 })
	return &r.report
}
