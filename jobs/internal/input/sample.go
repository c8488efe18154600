package input

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/storage"
)

// window is what is read at each place of a sample: a hundred typical lines, for about the price of one.
const window = 8 << 10

// expansion is about how much text grows when it is decompressed.
const expansion = 4

// TextSize estimates the bytes of text in f.
func (f File) TextSize() int64 {
	if Compressed(f.Path) {
		return f.Size * expansion
	}
	return f.Size
}

// Sample passes visit the lines at a number of places spread evenly over files, one call at a time. A file that
// cannot be entered in the middle gives its share from its start.
func Sample(ctx context.Context, in storage.Input, files []File, places int, visit func(File, jobs.Lines) error) error {
	var total int64
	for _, file := range files {
		total += file.TextSize()
	}
	stride := max(total/int64(places), window)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	s := &sampler{ctx: ctx, in: in, group: group, visit: visit, readers: sync.Pool{New: func() any { return NewReader(in) }}}
	var next int64 // from the start of the file
	for _, file := range files {
		var offsets []int64
		for ; next < file.TextSize(); next += stride {
			offsets = append(offsets, next)
		}
		next -= file.TextSize()
		if len(offsets) > 0 {
			group.Go(func() error { return s.sampleFile(file, offsets) })
		}
	}
	return group.Wait()
}

type sampler struct {
	ctx     context.Context
	in      storage.Input
	group   *errgroup.Group
	readers sync.Pool
	mu      sync.Mutex
	visit   func(File, jobs.Lines) error
}

func (s *sampler) sampleFile(file File, offsets []int64) error {
	divisible, err := divisible(s.ctx, s.in, file.Split(0, 0))
	if err != nil {
		return err
	}
	if !divisible || file.Size <= window {
		_, err := s.take(file, 0, file.Size, len(offsets)*window)
		return err
	}
	for _, offset := range offsets {
		if err := fork(s.group, func() error { return s.samplePlace(file, offset) }); err != nil {
			return err
		}
	}
	return nil
}

// samplePlace widens its window until a line starts inside it.
func (s *sampler) samplePlace(file File, offset int64) error {
	for length := int64(window); ; length *= overrunGrowth {
		taken, err := s.take(file, offset, min(length, file.Size-offset), window)
		if taken || err != nil || offset+length >= file.Size {
			return err
		}
	}
}

var errEnough = errors.New("the sample is large enough")

// take visits the lines of a range as far as the one that meets the quota, and reports whether there were any.
func (s *sampler) take(file File, offset, length int64, quota int) (bool, error) {
	reader := s.readers.Get().(*Reader)
	defer s.readers.Put(reader)
	left := quota
	err := reader.read(s.ctx, file.Split(offset, length), func(lines jobs.Lines) error {
		if len(lines) > left {
			lines = lines[:left+bytes.IndexByte(lines[left:], '\n')+1]
		}
		left -= len(lines)
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.visit(file, lines); err != nil || left > 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return left < quota, err
}
