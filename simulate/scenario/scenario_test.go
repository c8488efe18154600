package scenario

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/ring/ringtest"
)

func TestRandomPlans(t *testing.T) {
	s, err := Load(Default)
	ringtest.Must(t, err)
	drawn, sizes := map[Kind]bool{}, map[int]bool{}
	for seed := range uint64(500) {
		plan, err := s.Plan(seed, false)
		ringtest.Must(t, err)
		sizes[plan.Peers] = true
		count := map[Kind]int{}
		for _, f := range plan.Faults {
			drawn[f.Do] = true
			count[f.Do]++
		}
		if losses, staying := count[Die]+count[Wipe]+count[Rot], plan.Peers-count[Leave]; losses > 2 || losses > (staying-1)/2 {
			t.Fatalf("seed %d loses the data of %d peers of %d, which is more than is promised", seed, losses, staying)
		}

		// The command that a failure prints names the number of peers.
		pinned := s
		pinned.Peers = plan.Peers
		if again, err := pinned.Plan(seed, false); err != nil || !reflect.DeepEqual(again, plan) {
			t.Fatalf("seed %d gives %v and then %v: %v", seed, plan, again, err)
		}

		var text bytes.Buffer
		ringtest.Must(t, plan.Write(&text))
		written, err := Parse(text.Bytes())
		ringtest.Must(t, err)
		if again, err := written.Plan(seed+1, false); err != nil || !reflect.DeepEqual(again.Faults, plan.Faults) {
			t.Fatalf("seed %d is written as\n%s\nwhich gives %v: %v", seed, &text, again.Faults, err)
		}

		onProcesses, err := s.Plan(seed, true)
		if kind := onProcesses.NeedsSimulation(); err != nil || kind != "" {
			t.Fatalf("seed %d has %q for real processes: %v", seed, kind, err)
		}
	}
	if len(drawn) != len(kinds) || !slices.Equal(slices.Sorted(maps.Keys(sizes)), []int{3, 4, 5, 6, 7, 8, 9}) {
		t.Errorf("the plans have only the faults %v and the sizes %v", drawn, sizes)
	}
}

func TestAFaultRepeats(t *testing.T) {
	s, err := Parse([]byte("faults: [{at: 1s, every: 3s, do: kill, for: 1s}, {at: 5s, do: join}]"))
	ringtest.Must(t, err)
	plan, err := s.Plan(1, true)
	ringtest.Must(t, err)
	var got []string
	for _, f := range plan.Faults {
		got = append(got, fmt.Sprint(f.At, " ", f.Do, " ", f.Every))
	}
	if want := []string{"1s kill 0s", "4s kill 0s", "5s join 0s", "7s kill 0s"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "is empty",
		"peer: 3":                      "field peer not found",
		"peers: 51":                    "from 1 to 50 peers",
		"duration: 10":                 "into time.Duration",
		"duration: 2h":                 "from 1s to 1h",
		"random: [meteor]":             `no fault "meteor"`,
		"faults: [{do: kil}]":          `fault 1: there is no fault "kil"`,
		"faults: [{do: kill, at: 1m}]": "the run lasts 10s",
		"{peers: 3, faults: [{do: kill, peers: [4]}, {do: join}]}": "numbered from 1 to 3",
		"faults: [{do: die, for: 1s}]":                             "die does not take",
		"faults: [{do: loss, rate: 20}]":                           "from 0 to 1",
		"faults: [{do: loss, rate: .nan}]":                         "from 0 to 1",
		"faults: [{do: crash-at, step: lunch}]":                    `no step "lunch"`,
		"faults: [{do: join, every: 1s}]":                          "every must be",
		"faults: [{do: kill, every: 1ns}]":                         "every must be",
		"faults: [{do: remove}]":                                   "needs the peers",
		"faults: [{do: partition}]":                                "cannot go with --processes",
		"peers: 3\n---\npeers: 4":                                  "one scenario",
	} {
		s, err := Parse([]byte(text))
		if err == nil {
			_, err = s.Plan(1, true)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, not %q", text, err, want)
		}
	}
}
