package attempt

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/guard"
	"github.com/starling/starling/jobs/internal/input"
	"github.com/starling/starling/jobs/internal/sorter"
)

const (
	// maxSampleKeys bounds a sample's memory, and is several keys for each of the most reducers.
	maxSampleKeys = 50_000
	// maxCut bounds a cut, which goes in every assignment. Shortening one can unbalance parts but not disorder them.
	maxCut = 1 << 10
)

// sample runs the job's mapper at the assignment's places, and finds keys that divide its output evenly.
func (a *attempt) sample() error {
	if len(a.Splits) == 0 {
		return nil
	}
	sample := &sampleTask{attempt: a, shorten: a.job.Compare == nil, random: rand.New(rand.NewPCG(0, 0))}
	mapper, err := a.job.NewMapper(sample)
	if err != nil {
		return err
	}
	feed := func() error {
		return input.Sample(a.ctx, a.host.Input, a.job.Input, a.Splits, func(place int, lines jobs.Lines) error {
			a.result.Reading = place
			return guard.Call(func() error { return mapper.Map(lines) })
		})
	}
	if err := guard.Drive(a.ctx, a.fail, feed, mapper.Finish); err != nil || len(sample.keys) == 0 {
		return err
	}
	slices.SortFunc(sample.keys, sorter.OrBytes(a.job.Compare))
	for i := 1; i < a.Setup.Reducers; i++ {
		a.result.Cuts = append(a.result.Cuts, sample.keys[i*len(sample.keys)/a.Setup.Reducers])
	}
	return nil
}

// sampleTask is a jobs.MapTask that keeps a uniform choice of the keys emitted to it.
type sampleTask struct {
	*attempt
	shorten bool // false under the job's own order, which might not understand part of a key
	random  *rand.Rand
	seen    int
	keys    [][]byte
}

func (s *sampleTask) Emit(key, _ []byte) {
	if s.shorten {
		key = key[:min(len(key), maxCut)]
	}
	if s.seen++; s.seen <= maxSampleKeys {
		s.keys = append(s.keys, bytes.Clone(key))
	} else if i := s.random.IntN(s.seen); i < maxSampleKeys {
		s.keys[i] = append(s.keys[i][:0], key...)
	}
}

func (s *sampleTask) Count(keys jobs.Keys) {
	for key := range keys.All() {
		s.Emit(key, nil)
	}
}
