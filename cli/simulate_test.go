package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/report"
)

func TestSimulateOnProcesses(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"kill-all", "churn"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			page := filepath.Join(dir, "timeline.html")
			command := exec.CommandContext(t.Context(), binary(t), "simulate", name, "--processes", "--json", "--html", page)
			command.Env = append(os.Environ(), "TMPDIR="+dir)
			stdout, failure := command.Output()
			var result report.Report
			ringtest.Must(t, json.Unmarshal(stdout, &result))
			if failure != nil || !result.Passed || !result.Processes || len(result.Outages) < 3 {
				t.Fatalf("%s: %v\n%+v\n%+v", result.Replay, failure, result.Checks, result.Outages)
			}
			html, err := os.ReadFile(page)
			if left, _ := os.ReadDir(dir); err != nil || len(left) != 1 || !strings.Contains(string(html), result.Replay) {
				t.Errorf("the run left %v: %v", left, err)
			}
		})
	}
}
