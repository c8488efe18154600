package report_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

func TestACheckThatDidNotRunFailsTheRun(t *testing.T) {
	if report.NewRecorder(scenario.Plan{}).Finish().Passed {
		t.Error("a run with no checks has passed")
	}
}

func TestFailureIsShownAsTextWithItsReplay(t *testing.T) {
	const markup = `"><script>alert(1)</script>`
	recorder := report.NewRecorder(scenario.Plan{Scenario: scenario.Scenario{Name: markup}})
	recorder.Violate(report.Files, errors.New(markup))
	recorder.Edit(func(r *report.Report) {
		r.Replay, r.Faults = "peer simulate --seed 7", []report.Span{{What: markup, Detail: markup}}
	})
	var text, page strings.Builder
	result := recorder.Finish()
	ringtest.Must(t, errors.Join(result.WriteText(&text), result.WriteHTML(&page)))
	if !strings.Contains(text.String(), "Replay its plan with: peer simulate --seed 7") {
		t.Errorf("the summary is:\n%s", &text)
	}
	if html := page.String(); strings.Contains(html, "<script") || !strings.Contains(html, "&lt;script&gt;") || strings.Contains(html, "ZgotmplZ") {
		t.Errorf("the page is:\n%s", html)
	}
}
