package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/ring/ringtest"
)

func TestMostWarningsWaitForSuccess(t *testing.T) {
	var said strings.Builder
	command := &cobra.Command{}
	command.SetErr(&said)
	watcher, job := newJobWatcher(command), cluster.Job{State: cluster.Succeeded}
	job.Warnings = strings.Fields("a b c d e f")
	if watcher.show(job); strings.Count(said.String(), "warning: ") != earlyWarnings {
		t.Errorf("while it runs:\n%s", &said)
	}
	if ringtest.Must(t, watcher.reportEnd(job, false)); strings.Count(said.String(), "warning: ") != len(job.Warnings) {
		t.Errorf("at its end:\n%s", &said)
	}
}
