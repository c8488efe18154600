package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/client"
)

// The bar has this many steps, of which the maps take the first mapSteps if there are reduces.
const (
	barSteps = 1000
	mapSteps = 700
)

type jobProgress struct{ bar *progressbar.ProgressBar }

func newJobProgress() jobProgress { return jobProgress{terminal.NewBar(barSteps + 1)} } // it must not end by itself

func share(t task.Tally) float64 {
	if t.Bytes > 0 {
		return min(float64(t.BytesDone)/float64(t.Bytes), 1)
	}
	return float64(t.Done) / float64(max(t.Total, 1))
}

func (p jobProgress) show(s task.Status) {
	if s.Phase == cluster.TakingOver {
		p.bar.Describe("waiting for a new coordinator")
		return
	}
	steps := share(s.Maps) * barSteps
	if s.Reduces.Total > 0 {
		steps = share(s.Maps)*mapSteps + share(s.Reduces)*(barSteps-mapSteps)
	}
	p.bar.Describe(fmt.Sprintf("maps %d/%d, reduces %d/%d", s.Maps.Done, s.Maps.Total, s.Reduces.Done, s.Reduces.Total))
	_ = p.bar.Set(int(steps)) // a terminal that cannot be written to is no failure of the job
}

func (p jobProgress) clear() { _ = p.bar.Clear() }

func waitForJob(command *cobra.Command, peers *client.Client, id task.JobID, asJSON bool) error {
	progress, inTouch := newJobProgress(), true
	job, err := peers.Wait(command.Context(), id, func(job cluster.Job, err error) {
		if err == nil {
			progress.show(job.Status)
		} else if inTouch {
			progress.clear()
			complain(command, fmt.Errorf("still waiting for job %s: %w", id, err))
		}
		inTouch = err == nil
	})
	progress.clear()
	if command.Context().Err() != nil {
		fmt.Fprintf(command.ErrOrStderr(), "The job goes on. Follow it with: peer job wait %s\n", id)
	}
	if err != nil {
		return err
	}
	return reportEnd(command, job, asJSON)
}

// reportEnd fails if the job did.
func reportEnd(command *cobra.Command, job cluster.Job, asJSON bool) error {
	if asJSON {
		if err := printJSON(command.OutOrStdout(), job); err != nil {
			return err
		}
	}
	if job.State != cluster.Succeeded {
		return errors.New("job " + string(job.ID) + " failed: " + job.Error)
	}
	terminal.WarnOfShortfall(command.ErrOrStderr(), job.Shortfall)
	fmt.Fprintf(command.ErrOrStderr(), "%s read %s and wrote %s to %s in %s\n", job.Name, size(job.Counters.InputBytes),
		plural(int(job.Counters.OutputRecords), "line"), terminal.Printable(job.Output), elapsed(job))
	return nil
}

// elapsed cannot be negative, though a job's two stamps may come from different clocks.
func elapsed(job cluster.Job) time.Duration {
	end := job.Finished
	if end.IsZero() {
		end = time.Now()
	}
	return max(0, end.Sub(job.Submitted)).Round(time.Millisecond)
}
