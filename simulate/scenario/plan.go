package scenario

import (
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/trace"
)

// Plan is a scenario with nothing left to pick. Its faults are in order of time.
type Plan struct {
	Scenario
	Seed uint64
}

// Has reports whether the plan has a fault of any of the given kinds.
func (p Plan) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(p.Faults, func(f Fault) bool { return slices.Contains(kinds, f.Do) })
}

// soakSlowness keeps a soak to about half a core.
const soakSlowness = 5

// Pace stretches a pause between two uses of the cluster, if the plan is a soak.
func (p Plan) Pace(pause time.Duration) time.Duration {
	if p.Soak {
		return soakSlowness * pause
	}
	return pause
}

// Write writes the plan as a scenario, which can be edited and run.
func (p Plan) Write(w io.Writer) error {
	p.Random = nil
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(p.Scenario), encoder.Close())
}

// Plan lets a seed pick what the scenario leaves open. With processes, it picks only what can be done to those.
func (s Scenario) Plan(seed uint64, processes bool) (Plan, error) {
	p := planner{Rand: rand.New(rand.NewPCG(seed, 0))}
	s.Peers = cmp.Or(s.Peers, 3+p.IntN(7)) // drawn either way, so that naming the number changes nothing
	if err := s.validate(); err != nil {
		return Plan{}, errs.Invalid.New("%s: %w", s.Name, err)
	}
	if kind := s.NeedsSimulation(); processes && kind != "" {
		return Plan{}, errs.Invalid.New("%s: the fault %s needs the simulated network or disk, and cannot go with --processes", s.Name, kind)
	}
	p.Scenario, p.Faults = s, nil
	for _, f := range s.Faults {
		p.addRepeats(f)
	}
	p.addRandom(slices.DeleteFunc(slices.Clone(s.Random), func(k Kind) bool { return processes && !kinds[k].real }))
	for i := range p.Faults {
		p.complete(&p.Faults[i])
	}
	slices.SortStableFunc(p.Faults, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	return Plan{p.Scenario, seed}, nil
}

type planner struct {
	Scenario
	*rand.Rand
}

func (p *planner) between(low, high time.Duration) time.Duration {
	return (low + time.Duration(p.Float64()*float64(high-low))).Truncate(time.Millisecond)
}

func (p *planner) addRepeats(f Fault) {
	every := cmp.Or(min(f.Every, p.Duration), p.Duration)
	for f.Every = 0; f.At < p.Duration; f.At += every {
		p.Faults = append(p.Faults, f)
	}
}

// shuffled returns the first peers in a random order.
func (p *planner) shuffled() (peers []Peer) {
	for _, i := range p.Perm(p.Peers) {
		peers = append(peers, Peer(i+1))
	}
	return peers
}

func (p *planner) complete(f *Fault) {
	t := kinds[f.Do]
	if len(f.Peers) == 0 && !t.everyone && f.Do != Join {
		f.Peers = p.shuffled()[:1]
	}
	if f.Rate == 0 {
		f.Rate = t.rate * float64(1+p.IntN(20)) / 20
	}
	if f.By == 0 {
		if f.By = p.between(t.by/10, t.by); f.Do == Skew {
			f.By = f.By.Truncate(time.Minute) * time.Duration(1-2*p.IntN(2))
		}
	}
	if f.Do == CrashAt && f.Step == "" {
		f.Step = trace.CommitSteps[p.IntN(len(trace.CommitSteps))]
	}
}

// addRandom has each seed leave out some kinds, so that others come thick enough to meet.
func (p *planner) addRandom(allowed []Kind) {
	among := func(wanted ...Kind) []Kind {
		return slices.DeleteFunc(wanted, func(k Kind) bool { return !slices.Contains(allowed, k) })
	}
	lasting := []Kind{Die, Wipe, Rot, Join, Leave, Remove}
	passing := slices.DeleteFunc(slices.Clone(allowed), func(k Kind) bool { return slices.Contains(lasting, k) })
	if len(passing) > 0 {
		p.Shuffle(len(passing), func(i, j int) { passing[i], passing[j] = passing[j], passing[i] })
		p.addPassing(passing[:1+p.IntN(len(passing))])
	}
	if slices.Contains(allowed, Join) {
		joins := slices.DeleteFunc(slices.Clone(p.Faults), func(f Fault) bool { return f.Do != Join })
		for range min(p.IntN(3), MaxPeers-p.Peers-len(joins)) {
			p.Faults = append(p.Faults, Fault{At: p.moment(), Do: Join})
		}
	}
	p.addLosses(among(Die, Wipe, Rot), slices.Contains(allowed, Leave), slices.Contains(allowed, Remove))
}

// moment leaves the first tenth of a run in peace, so that there is something to lose.
func (p *planner) moment() time.Duration { return p.between(p.Duration/10, p.Duration*9/10) }

func (p *planner) addPassing(choice []Kind) {
	perSecond := 0.25 + 0.6*p.Float64()
	for range max(1, int(perSecond*p.Duration.Seconds())) {
		f := Fault{At: p.moment(), Do: choice[p.IntN(len(choice))], For: p.between(200*time.Millisecond, 5*time.Second)}
		switch count := 1 + p.IntN(max(1, p.Peers/2)); {
		case kinds[f.Do].everyone:
		case (f.Do == Crash || f.Do == Kill || f.Do == FullDisk) && p.IntN(6) == 0:
			f.Peers, f.For = p.shuffled(), f.For/2
		case f.Do == OneWay && p.IntN(2) == 0:
			f.Peers = p.shuffled()[min(count, p.Peers-1):] // so that the few cannot hear, as well as not be heard
		case f.Do != Move:
			f.Peers = p.shuffled()[:count]
		}
		slices.Sort(f.Peers)
		p.Faults = append(p.Faults, f)
	}
}

// addLosses keeps within what is promised: three or four peers may lose the data of one, and more may lose two.
func (p *planner) addLosses(choice []Kind, leaves, removes bool) {
	victims, staying := p.shuffled(), p.Peers
	for ; leaves && staying > 3 && p.Peers-staying < 2 && p.IntN(2) == 0; staying-- {
		p.Faults = append(p.Faults, Fault{At: p.moment(), Do: Leave, Peers: []Peer{victims[staying-1]}})
	}
	if len(choice) == 0 {
		return
	}
	var dead []Peer
	var last time.Duration
	for _, victim := range victims[:min(p.IntN(4), (min(staying, 5)-1)/2)] {
		f := Fault{At: p.moment(), Do: choice[p.IntN(len(choice))], Peers: []Peer{victim}}
		if f.Do == Wipe {
			f.For = p.between(100*time.Millisecond, 3*time.Second)
		}
		if f.Do != Rot {
			dead = append(dead, victim)
		}
		p.Faults, last = append(p.Faults, f), max(last, f.At)
	}
	// A peer cannot finish leaving while its seat in the ledger or its copies have only a dead peer to go to.
	needed := staying < p.Peers && staying-len(dead) < 5
	if len(dead) > 0 && (needed || removes && p.IntN(2) == 0) {
		p.Faults = append(p.Faults, Fault{At: p.between(last, p.Duration), Do: Remove, Peers: dead})
	}
}
