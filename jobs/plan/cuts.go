package plan

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/guard"
	"github.com/starling/starling/jobs/internal/input"
	"github.com/starling/starling/jobs/storage"
)

const (
	// placesPerReducer keeps the parts within a quarter of even when the input is already sorted, and each place
	// shows only one stretch of keys.
	placesPerReducer = 4
	// The places are bounded because they are read before any task starts.
	minPlaces, maxPlaces = 32, 4096
	// maxSampleKeys bounds the coordinator's memory, and is several keys for each of the most reducers.
	maxSampleKeys = 50_000
	// maxCut bounds a cut, which goes in every assignment. Shortening one can unbalance parts but not disorder them.
	maxCut = 1 << 10
)

// sampleCuts runs the job's mapper on a sample of the input, and returns keys that divide its output evenly.
func sampleCuts(ctx context.Context, in storage.Input, job jobs.Job, files []input.File, reducers int) ([][]byte, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sample := &sampleTask{ctx: ctx, shorten: job.Compare == nil, random: rand.New(rand.NewPCG(0, 0))}
	cuts := make([][]byte, reducers-1)
	err := guard.Call(func() error {
		mapper, err := job.NewMapper(sample)
		if err != nil {
			return err
		}
		feed := func() error {
			places := min(max(reducers*placesPerReducer, minPlaces), maxPlaces)
			return input.Sample(ctx, in, files, places, func(file input.File, lines jobs.Lines) error {
				sample.file = file.Path
				return guard.Call(func() error { return mapper.Map(lines) })
			})
		}
		if err := guard.Drive(ctx, fail, feed, mapper.Finish); err != nil || len(sample.keys) == 0 {
			return err
		}
		compare := job.Compare
		if compare == nil {
			compare = bytes.Compare
		}
		slices.SortFunc(sample.keys, compare)
		for i := range cuts {
			cuts[i] = sample.keys[(i+1)*len(sample.keys)/reducers]
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("sampling the input: %w", err)
	}
	return cuts, nil
}

// sampleTask is a jobs.MapTask that keeps a uniform choice of the keys emitted to it.
type sampleTask struct {
	ctx     context.Context
	file    string
	shorten bool // false under the job's own order, which might not understand part of a key
	random  *rand.Rand
	seen    int
	keys    [][]byte
	ignored atomic.Int64
}

func (s *sampleTask) Context() context.Context     { return s.ctx }
func (s *sampleTask) InputFile() string            { return s.file }
func (s *sampleTask) Counter(string) *atomic.Int64 { return &s.ignored }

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
