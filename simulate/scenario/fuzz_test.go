package scenario

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/starling/starling/ring/ringtest"
)

// The plan that a failure leaves behind runs the same faults again.
func FuzzScenario(f *testing.F) {
	entries, err := builtin.ReadDir("builtin")
	ringtest.Must(f, err)
	for _, entry := range entries {
		text, err := builtin.ReadFile("builtin/" + entry.Name())
		ringtest.Must(f, err)
		f.Add(text, uint64(1))
	}
	f.Add([]byte("{peers: 1, random: [one-way, kill, join, wipe]}"), uint64(2))
	f.Add([]byte("{peers: 49, faults: [{do: join, at: 9.9s}], random: [join]}"), uint64(3))
	f.Fuzz(func(t *testing.T, text []byte, seed uint64) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		plan, err := s.Plan(seed, false)
		if err != nil {
			return
		}
		var written bytes.Buffer
		ringtest.Must(t, plan.Write(&written))
		s, err = Parse(written.Bytes())
		ringtest.Must(t, err)
		if again, err := s.Plan(seed+1, false); err != nil || len(plan.Faults)+len(again.Faults) > 0 && !reflect.DeepEqual(again.Faults, plan.Faults) {
			t.Fatalf("the plan\n%s\ngives %v: %v", &written, again.Faults, err)
		}
	})
}
