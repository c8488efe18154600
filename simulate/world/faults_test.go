package world

import (
	"context"
	"testing"

	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

func TestAnInterruptedRunRemovesNoPeerThatHasYetToJoin(t *testing.T) {
	s, err := scenario.Parse([]byte("{peers: 1, faults: [{at: 5s, do: join}, {at: 6s, do: remove, peers: [2]}]}"))
	ringtest.Must(t, err)
	plan, err := s.Plan(1, false)
	ringtest.Must(t, err)
	recorder := report.NewRecorder(plan)
	w, err := New(plan, Options{}, recorder, func(err error) { t.Error(err) })
	ringtest.Must(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	w.Inflict(ctx)
	ringtest.Must(t, w.Close())
	if faults := recorder.Finish().Faults; len(faults) > 0 {
		t.Errorf("it did %+v", faults)
	}
}
