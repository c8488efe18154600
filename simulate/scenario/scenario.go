// Package scenario says what a simulation does to a cluster, and when. A scenario and a seed give a plan, always
// the same one. The package has no clock and starts nothing.
package scenario

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/trace"
)

// Limits of a scenario.
const (
	MaxPeers    = 50
	MaxDuration = time.Hour
	maxFileSize = 1 << 20
	maxRepeats  = 10_000
)

// Default is the name of the scenario that runs when none is named.
const Default = "random"

// Scenario is what a YAML file holds.
type Scenario struct {
	Name        string `yaml:"-"`
	Description string `yaml:"description"`
	// Peers is how many there are at the start. The seed picks from 3 to 9 if it is zero.
	Peers int `yaml:"peers"`
	// Duration is how long the workload and the faults go on.
	Duration    time.Duration `yaml:"duration"`
	RepairAfter time.Duration `yaml:"repair_after"`
	// Soak makes the load light and its data bounded, and checks that the peers' use of their machines levels off. It
	// needs real processes.
	Soak   bool    `yaml:"soak,omitempty"`
	Faults []Fault `yaml:"faults"`
	// Random lists kinds of which the seed adds faults.
	Random []Kind `yaml:"random,omitempty"`
}

//go:embed builtin/*.yaml
var builtin embed.FS

// Builtin returns the scenarios that come with the program, by name.
func Builtin() ([]Scenario, error) {
	entries, err := builtin.ReadDir("builtin")
	all := make([]Scenario, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		all[i], err = Load(strings.TrimSuffix(entries[i].Name(), ".yaml"))
	}
	return all, err
}

// Load reads the built-in scenario of a name, or else the file.
func Load(name string) (Scenario, error) {
	file, err := builtin.Open("builtin/" + name + ".yaml")
	if err != nil {
		file, err = os.Open(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Scenario{}, errs.NotFound.New("%s is neither a file nor a built-in scenario; 'peer simulate --list' names those", name)
	}
	if err != nil {
		return Scenario{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return Scenario{}, err
	}
	s, err := Parse(text)
	if s.Name = name; err != nil {
		return s, errs.Invalid.New("%s: %w", name, err)
	}
	return s, nil
}

// Parse refuses a key that it does not know.
func Parse(text []byte) (Scenario, error) {
	s := Scenario{Duration: 10 * time.Second, RepairAfter: 2 * time.Second}
	if len(text) > maxFileSize {
		return s, errors.New("a scenario may be up to 1 MiB")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(&s)
	if errors.Is(err, io.EOF) {
		err = errors.New("the scenario is empty")
	}
	var more Scenario
	if err == nil && !errors.Is(decoder.Decode(&more), io.EOF) && !reflect.ValueOf(more).IsZero() {
		err = errors.New("a file holds one scenario, and this one goes on after a line of ---")
	}
	return s, err
}

// NeedsSimulation returns a kind of fault in the scenario that cannot be done to real processes, if there is one.
func (s Scenario) NeedsSimulation() Kind {
	if i := slices.IndexFunc(s.Faults, func(f Fault) bool { return !kinds[f.Do].real }); i >= 0 {
		return s.Faults[i].Do
	}
	if len(s.Random) > 0 && !slices.ContainsFunc(s.Random, func(k Kind) bool { return kinds[k].real }) {
		return s.Random[0]
	}
	return ""
}

func (s Scenario) validate() error {
	switch {
	case s.Peers < 1 || s.Peers > MaxPeers:
		return fmt.Errorf("there can be from 1 to %d peers, not %d", MaxPeers, s.Peers)
	case s.Duration < time.Second || s.Duration > MaxDuration:
		return fmt.Errorf("the duration must be from 1s to %s, not %s", MaxDuration, s.Duration)
	case s.RepairAfter < 0:
		return errors.New("repair_after cannot be negative")
	}
	for _, kind := range s.Random {
		if err := checkKind(kind); err != nil {
			return err
		}
	}
	planned := 0
	for i, f := range s.Faults {
		machines := s.Peers
		for j, other := range s.Faults {
			if other.Do == Join && (other.At < f.At || other.At == f.At && j < i) {
				machines++
			}
		}
		if err := f.validate(machines, s.Duration); err != nil {
			return fmt.Errorf("fault %d: %w", i+1, err)
		}
		if f.Every > 0 {
			planned += int(s.Duration / f.Every)
		}
		if planned > maxRepeats {
			return fmt.Errorf("fault %d: faults can be repeated up to %d times in all", i+1, maxRepeats)
		}
	}
	return nil
}

func checkKind(kind Kind) error {
	if _, known := kinds[kind]; !known {
		return fmt.Errorf("there is no fault %q; the faults are %s", kind, slices.Sorted(maps.Keys(kinds)))
	}
	return nil
}

func (f Fault) validate(machines int, duration time.Duration) error {
	t := kinds[f.Do]
	switch err := checkKind(f.Do); {
	case err != nil:
		return err
	case f.At < 0 || f.At >= duration:
		return fmt.Errorf("it is at %s, and the run lasts %s", f.At, duration)
	case slices.ContainsFunc(f.Peers, func(p Peer) bool { return p < 1 || int(p) > machines }):
		return fmt.Errorf("it names peers %v, and by then they are numbered from 1 to %d", f.Peers, machines)
	case f.Do == Join && (len(f.Peers) > 0 || machines == MaxPeers):
		return fmt.Errorf("join takes no peers, and adds one up to %d", MaxPeers)
	case f.Do == Remove && len(f.Peers) == 0:
		return errors.New("remove needs the peers that died or were wiped")
	case f.For != 0 && !t.lasts, f.Rate != 0 && t.rate == 0, f.By != 0 && t.by == 0, f.Step != "" && f.Do != CrashAt:
		return fmt.Errorf("it sets something that %s does not take", f.Do)
	case f.Every != 0 && (f.Every < time.Second || !t.lasts && f.Do != Rot):
		return errors.New("every must be at least 1s, and is for rot and the faults that take for")
	case f.For < 0 || f.By < 0 && f.Do != Skew:
		return errors.New("a duration is negative")
	case !(f.Rate >= 0 && f.Rate <= 1):
		return fmt.Errorf("a rate is from 0 to 1, not %v", f.Rate)
	case f.Step != "" && !slices.Contains(trace.CommitSteps, f.Step):
		return fmt.Errorf("there is no step %q; the steps are %s", f.Step, trace.CommitSteps)
	}
	return nil
}
