package cli

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/local"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/display"
)

const (
	barSteps = 1000
	// longWait is how long a job must have waited for the reason to be worth a line.
	longWait = 2 * time.Second
	// earlyWarnings are shown as they come, and the rest if the job succeeds. A mistake in a job fails every try of
	// every task, and they would bury the report of it.
	earlyWarnings = 3
)

// jobWatcher tells the person who is waiting for a job what happens to it, and each thing once.
type jobWatcher struct {
	command *cobra.Command
	bar     *progressbar.ProgressBar

	mu           sync.Mutex
	said         map[string]bool
	waitingSince time.Time
}

func newJobWatcher(command *cobra.Command) *jobWatcher {
	return &jobWatcher{command: command, bar: terminal.NewBar(barSteps + 1), said: map[string]bool{}} // the bar must not end by itself
}

// A terminal that cannot be written to is no failure of the job.
func (w *jobWatcher) clear() { _ = w.bar.Clear() }

func (w *jobWatcher) say(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.said[message] {
		w.said[message] = true
		w.clear()
		complain(w.command, errors.New(message))
	}
}

func (w *jobWatcher) showLog(attempt task.AttemptID, log []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clear()
	for line := range strings.Lines(string(log)) {
		fmt.Fprintf(w.command.ErrOrStderr(), "%s: %s\n", attempt.Task, printableLine(line))
	}
}

func describeProgress(s task.Status) string {
	tally, name := s.Maps, "maps"
	switch s.Phase {
	case task.Reducing:
		tally, name = s.Reduces, "reduces"
	case task.Planning:
		name = "planning"
	case task.Publishing, task.Done:
		name = "publishing"
	}
	if s.Phase == task.Mapping || s.Phase == task.Reducing {
		name = fmt.Sprintf("%s %d/%d, %s of %s", name, tally.Done, tally.Total, display.Size(tally.BytesDone), display.Size(tally.Bytes))
	}
	switch {
	case s.Waiting != "":
		return "waiting " + terminal.Printable(s.Waiting)
	case s.Stages > 1:
		return fmt.Sprintf("stage %d/%d, %s", s.Stage, s.Stages, name)
	}
	return name
}

func (w *jobWatcher) showBar(s task.Status) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bar.Describe(describeProgress(s))
	if s.Phase != cluster.TakingOver {
		_ = w.bar.Set(int(s.Fraction * barSteps))
	}
}

func (w *jobWatcher) show(job cluster.Job) {
	w.showBar(job.Status)
	if job.Failure != nil { // the job ends only once the task has been saved for a replay
		w.say(describeFailure(job.ID, job.Failure.Error()))
		return
	}
	w.warn(job.Warnings[:min(len(job.Warnings), earlyWarnings)])
	if job.Waiting == "" || w.waitingSince.IsZero() {
		w.waitingSince = time.Now()
	} else if time.Since(w.waitingSince) > longWait {
		w.say("waiting " + job.Waiting)
	}
}

func (w *jobWatcher) warn(warnings []string) {
	for _, warning := range warnings {
		w.say("warning: " + warning)
	}
}

func describeFailure(id task.JobID, reason string) string {
	if id == local.JobID {
		return reason
	}
	return fmt.Sprintf("job %s failed: %s", id, reason)
}

func waitForJob(command *cobra.Command, peers *client.Client, id task.JobID, asJSON bool) error {
	watcher, inTouch := newJobWatcher(command), true
	job, err := peers.Wait(command.Context(), id, func(job cluster.Job, err error) {
		if err == nil {
			watcher.show(job)
		} else if inTouch {
			watcher.say(fmt.Sprintf("still waiting for job %s: %s", id, err))
		}
		inTouch = err == nil
	})
	watcher.clear()
	if command.Context().Err() != nil {
		fmt.Fprintf(command.ErrOrStderr(), "The job goes on. Follow it with: peer job wait %[1]s\nStop it with: peer job kill %[1]s\n", id)
	}
	if err != nil {
		return err
	}
	return watcher.reportEnd(job, asJSON)
}

// reportEnd fails if the job did.
func (w *jobWatcher) reportEnd(job cluster.Job, asJSON bool) error {
	if asJSON {
		if err := printJSON(w.command.OutOrStdout(), job); err != nil {
			return err
		}
	}
	out := w.command.ErrOrStderr()
	switch job.State {
	case cluster.Killed:
		return fmt.Errorf("job %s was %s", job.ID, job.Error)
	case cluster.Failed:
		w.say(describeFailure(job.ID, job.Error))
		if job.Failure != nil && job.Failure.Log != "" && job.ID != local.JobID {
			fmt.Fprintf(out, "Read all of its log with: peer job logs %s %s\n", job.ID, job.Failure.Name)
		}
		if job.Replayable {
			fmt.Fprintf(out, "Run the task again on this machine with: peer job replay %s\n", job.ID)
		}
		return errReported
	}
	w.warn(job.Warnings)
	terminal.WarnOfShortfall(out, job.Shortfall)
	if err := printSummary(out, job); err != nil {
		return err
	}
	if judge := builtin.Registry()[job.Name].Judge; judge != nil {
		return judge(job.Counters.User)
	}
	return nil
}
