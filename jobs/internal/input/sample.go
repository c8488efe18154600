package input

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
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

// Places returns about so many windows, spread evenly over files. Their offsets are in each file's text.
func Places(files []File, count int) (places []task.Split) {
	var total int64
	for _, file := range files {
		total += file.TextSize()
	}
	stride := max(total/int64(count), window)
	var next int64 // from the start of the file
	for _, file := range files {
		for ; next < file.TextSize(); next += stride {
			places = append(places, file.Split(next, window))
		}
		next -= file.TextSize()
	}
	return places
}

// Sample passes visit the lines at some places, with the position of the first place in their file, one call at a
// time. A file that cannot be entered in the middle gives its share from its start.
func Sample(ctx context.Context, in storage.Opener, format jobs.Input, places []task.Split, visit func(int, jobs.Lines) error) error {
	format.Splitting = jobs.Balanced // as the places are cut anywhere
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	s := &sampler{ctx: ctx, in: in, format: format, group: group, visit: visit, readers: sync.Pool{New: func() any { return NewReader(in, format) }}}
	for next := 0; next < len(places); {
		file := sampled{places[next], next}
		var offsets []int64
		for ; next < len(places) && places[next].Path == file.Path && places[next].Source == file.Source; next++ {
			offsets = append(offsets, places[next].Offset)
		}
		group.Go(func() error { return s.sampleFile(file, offsets) })
	}
	return group.Wait()
}

// sampled is a file, by the first of its places.
type sampled struct {
	task.Split
	position int
}

type sampler struct {
	ctx     context.Context
	in      storage.Opener
	format  jobs.Input
	group   *errgroup.Group
	readers sync.Pool
	mu      sync.Mutex
	visit   func(int, jobs.Lines) error
}

func (s *sampler) sampleFile(file sampled, offsets []int64) error {
	divisible, err := divisible(s.ctx, s.in, s.format, file.Split)
	if err != nil {
		return err
	}
	if !divisible || file.FileSize <= window {
		_, err := s.take(file, 0, file.FileSize, len(offsets)*window)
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
func (s *sampler) samplePlace(file sampled, offset int64) error {
	for length := int64(window); ; length *= overrunGrowth {
		taken, err := s.take(file, offset, min(length, file.FileSize-offset), window)
		if taken || err != nil || offset+length >= file.FileSize {
			return err
		}
	}
}

var errEnough = errors.New("the sample is large enough")

// take visits the lines of a range as far as the one that meets the quota, and reports whether there were any.
func (s *sampler) take(file sampled, offset, length int64, quota int) (bool, error) {
	reader := s.readers.Get().(*Reader)
	defer s.readers.Put(reader)
	reader.sampling = true
	left := quota
	file.Offset, file.Length = offset, length
	err := reader.read(s.ctx, file.Split, func(lines jobs.Lines) error {
		if size := s.format.RecordSize; len(lines) > left && size > 0 {
			lines = lines[:(left/size+1)*size]
		} else if len(lines) > left {
			lines = lines[:left+bytes.IndexByte(lines[left:], '\n')+1]
		}
		left -= len(lines)
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.visit(file.position, lines); err != nil || left > 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return left < quota, err
}
