package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// Verdict is "passed" or "FAILED".
func (r *Report) Verdict() string {
	if r.Passed {
		return "passed"
	}
	return "FAILED"
}

// Verdict is "ok", "FAILED" or "not run".
func (c Check) Verdict() string {
	switch {
	case len(c.Violations) > 0:
		return "FAILED"
	case !c.Ran:
		return "not run"
	}
	return "ok"
}

// Title names the run.
func (r *Report) Title() string {
	kind := "simulated peers"
	if r.Processes {
		kind = "processes"
	}
	return fmt.Sprintf("%s, seed %d, %d %s, %gs", r.Scenario, r.Seed, r.Peers, kind, r.Duration)
}

// Totals sums the run up in a few lines.
func (r *Report) Totals() []string {
	totals := []string{
		fmt.Sprintf("%d operations: %d succeeded, %d rightly refused, %d failed, %d with unknown outcome", len(r.Operations),
			Count(r.Operations, OK), Count(r.Operations, Refused), Count(r.Operations, Failed), Count(r.Operations, Unknown)),
		fmt.Sprintf("%d jobs: %d succeeded, %d failed, %d never started", len(r.Jobs), Count(r.Jobs, OK), Count(r.Jobs, Failed), Count(r.Jobs, Refused)),
		fmt.Sprintf("longest time with no answer: %s", r.longestSilence()),
	}
	if i := slices.IndexFunc(r.Samples, func(s Sample) bool { return s.At >= r.Duration && s.Settled }); i >= 0 {
		totals = append(totals, fmt.Sprintf("settled %s after the faults stopped", r.Samples[i].At-r.Duration))
	}
	for _, trend := range r.Trends {
		totals = append(totals, trend.String())
	}
	return totals
}

func (r *Report) longestSilence() (longest Seconds) {
	answers := []Seconds{0, r.Duration}
	for _, op := range r.Operations {
		if (op.Outcome == OK || op.Outcome == Refused) && op.End < r.Duration {
			answers = append(answers, op.End)
		}
	}
	slices.Sort(answers)
	for i := 1; i < len(answers); i++ {
		longest = max(longest, answers[i]-answers[i-1])
	}
	return longest
}

func byStart(spans []Span) []Span {
	return slices.SortedStableFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
}

// WriteText writes a summary.
func (r *Report) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, fault := range byStart(r.Faults) {
		fmt.Fprintf(table, "%7s to %7s\t%s\t%s\n", fault.Start, fault.End, fault.What, fault.Detail)
	}
	fmt.Fprintln(table)
	for _, line := range r.Totals() {
		fmt.Fprintln(table, line)
	}
	fmt.Fprintln(table)
	for _, check := range r.Checks {
		fmt.Fprintf(table, "%-8s %s\n", check.Verdict(), check.Claim)
		for _, violation := range check.Violations {
			fmt.Fprintf(table, "           %s\n", violation)
		}
	}
	fmt.Fprintf(table, "\n%s: %s\n", r.Verdict(), r.Title())
	if !r.Passed {
		fmt.Fprintf(table, "Replay its plan with: %s\n", r.Replay)
	}
	return table.Flush()
}
