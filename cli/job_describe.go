package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/local"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/display"
)

// facts is a table of names and values.
type facts struct {
	*tabwriter.Writer
	indent string
}

func (f facts) add(name, format string, values ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, values...)) {
		fmt.Fprintf(f, "%s%s\t%s\n", f.indent, terminal.Printable(name), printableLine(line))
		name = ""
	}
}

// printSummary is for the submitter of a job that has succeeded.
func printSummary(w io.Writer, job cluster.Job) error {
	if c := job.Counters; job.Name == distcpName {
		_, err := fmt.Fprintf(w, "distcp copied and verified %s (%s) to %s in %s; %d there already\n", display.Plural(int(c.User[jobs.FilesCopied]), "file"),
			display.Size(c.OutputBytes), terminal.Printable(job.Output), elapsed(job), c.User[jobs.FilesSkipped])
		return err
	}
	fmt.Fprintf(w, "%s read %s and wrote %s to %s in %s\n", terminal.Printable(job.Name), display.Size(job.Counters.InputBytes),
		display.Plural(int(job.Counters.OutputRecords), "line"), terminal.Printable(job.Output), elapsed(job))
	f := facts{newTable(w), "  "}
	if job.ID != local.JobID {
		f.add("id", "%s", job.ID)
	}
	f.addWork(job)
	return f.Flush()
}

func printJob(w io.Writer, job cluster.Job) error {
	f := facts{Writer: newTable(w)}
	f.add("id", "%s", job.ID)
	f.add("job", "%s", terminal.Printable(strings.Join(slices.Concat([]string{job.Name}, job.Inputs, []string{job.Output}), " ")))
	f.add("title", "%s", terminal.Printable(job.Title))
	f.add("user", "%s", job.User)
	f.add("queue", "%s", terminal.Printable(job.Queue))
	if job.State == cluster.Running {
		f.add("state", "%s (%s) for %s", job.State, job.Phase, elapsed(job))
		f.add("progress", "%s", describeProgress(job.Status))
	} else {
		f.add("state", "%s after %s", job.State, elapsed(job))
	}
	f.add("error", "%s", job.Error)
	f.add("coordinator", "%s (term %d)", job.Coordinator, job.Term)
	f.addWork(job)
	for _, warning := range job.Warnings {
		f.add("warning", "%s", warning)
	}
	return f.Flush()
}

func (f facts) addWork(job cluster.Job) {
	c, t := job.Counters, job.Times
	tally := func(name string, t task.Tally) {
		f.add(name, "%d of %d done, %s", t.Done, t.Total, display.Plural(t.Attempts, "attempt"))
	}
	seconds := func(n float64) time.Duration { return time.Duration(n * float64(time.Second)).Round(time.Millisecond) }
	if job.Stages > 1 {
		f.add("stage", "%d of %d", job.Stage, job.Stages)
	}
	tally("maps", job.Maps)
	tally("reduces", job.Reduces)
	f.add("input", "%s in %s, %d%% from local copies", display.Size(c.InputBytes), display.Plural(int(c.InputRecords), "line"), 100*c.LocalInputBytes/max(c.InputBytes, 1))
	f.add("shuffle", "%s, %s", display.Size(c.ShuffleBytes), display.Plural(int(c.Spills), "spill"))
	f.add("output", "%s in %s", display.Size(c.OutputBytes), display.Plural(int(c.OutputRecords), "line"))
	f.add("time", "plan %s, map %s, reduce %s, publish %s", seconds(t.Plan), seconds(t.Map), seconds(t.Reduce), seconds(t.Publish))
	for _, name := range slices.Sorted(maps.Keys(c.User)) {
		f.add("counter", "%s = %d", terminal.Printable(name), c.User[name])
	}
	if job.Skew != nil {
		f.add("skew", "%s", job.Skew)
	}
	for _, skip := range c.Skipped {
		f.add("skipped", "%s", terminal.Printable(skip.Path+": "+skip.Reason))
	}
	if more := c.SkippedInputs - int64(len(c.Skipped)); more > 0 {
		f.add("skipped", "and %d more, which the logs of the maps list", more)
	}
}

// elapsed cannot be negative, though a job's two stamps may come from different clocks.
func elapsed(job cluster.Job) time.Duration { return between(job.Submitted, job.Finished) }

// between counts up to now if there is no end yet.
func between(start, end time.Time) time.Duration {
	if end.IsZero() {
		end = time.Now()
	}
	return max(0, end.Sub(start)).Round(time.Millisecond)
}
