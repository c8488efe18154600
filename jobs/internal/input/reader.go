package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/codec"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
)

// readSize makes a read worth its system call, and leaves what was read in the second-level cache.
const readSize = 128 << 10

// Meter counts what a Reader has read. Bytes are those stored, within splits.
type Meter struct {
	Bytes, LocalBytes, Records atomic.Int64
}

// Reader reads splits one after another, with one set of buffers.
type Reader struct {
	Meter
	in       storage.Opener
	format   jobs.Input
	buffered *bufio.Reader
	lines    lineReader
	batch    []byte // of records that have been rewritten
	sampling bool   // so that only the start of an archive is wanted
}

// NewReader returns a reader of the files in a storage, whose format must be valid.
func NewReader(in storage.Opener, format jobs.Input) *Reader {
	return &Reader{in: in, format: format, buffered: bufio.NewReaderSize(nil, readSize), lines: newLineReader(readSize, jobs.MaxLine)}
}

// Read passes the records of a split to visit. Splits that cover a file give each of its records once, wherever they
// are cut, except that those of jobs.ByLines must come from CutLines. Errors name the file.
func (r *Reader) Read(ctx context.Context, split task.Split, visit func(jobs.Lines) error) error {
	if split.Length < split.FileSize && r.format.Splitting != jobs.ByLines {
		divisible, err := divisible(ctx, r.in, r.format, split)
		switch {
		case err != nil:
			return err
		case !divisible && split.Offset > 0:
			return nil
		case !divisible:
			split.Length = split.FileSize
		}
	}
	return r.read(ctx, split, visit)
}

// divisible reports whether the ends of a file's records can be found in its stored bytes. If they cannot, the file's
// first split reads all of it.
func divisible(ctx context.Context, in storage.Opener, format jobs.Input, split task.Split) (bool, error) {
	if compressed := Compressed(split.Path); compressed || format.RecordSize > 0 || format.Untouched {
		return !compressed, nil
	}
	head, err := readRange(ctx, in, split, 0, 2)
	if err != nil {
		return false, fmt.Errorf("%s: %w", split.Path, err)
	}
	return !isUTF16(head), nil
}

func isUTF16(text []byte) bool {
	return bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
}

func (r *Reader) read(ctx context.Context, split task.Split, visit func(jobs.Lines) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", split.Path, err)
		}
	}()
	deliver := func(batch jobs.Lines, records int) error {
		if err := context.Cause(ctx); err != nil || records == 0 {
			return err
		}
		r.Records.Add(int64(records))
		return visit(batch)
	}
	format, compression := r.format, codec.ForFile(split.Path)
	if format.RecordSize > 0 && compression == nil {
		split = wholeRecords(split, int64(format.RecordSize))
	}
	// An exact split needs nothing from its neighbours.
	exact := format.RecordSize > 0 || format.Splitting == jobs.ByLines
	if exact {
		split.FileSize = split.Offset + split.Length
	}
	source := newStored(ctx, r.in, split, &r.Meter)
	defer source.close()
	scanned := format.Delimiter != "" || format.Offsets
	switch {
	case scanned: // The scanner knows where to stop.
	case format.Untouched:
		source.lineEnds = "\n"
	default:
		source.lineEnds = "\r\n"
	}
	r.buffered.Reset(source)
	var text io.Reader = r.buffered
	if compression != nil {
		archive, err := openArchive(compression, source, r.buffered, !r.sampling)
		if err != nil {
			return err
		}
		defer archive.Close()
		text = archive
	}
	if format.RecordSize > 0 {
		return r.eachFixed(text, deliver)
	}
	var mark int64
	if split.Offset == 0 && !format.Untouched {
		if text, mark, err = withoutMark(text); err != nil {
			return err
		}
	}
	skipFirst := split.Offset > 0 && !exact
	if scanned {
		return r.eachScanned(ctx, split, r.scan(text, split.Offset+mark), skipFirst, deliver)
	}
	return r.lines.each(text, !format.Untouched, func(lines jobs.Lines) error {
		if skipFirst {
			lines, skipFirst = lines[bytes.IndexByte(lines, '\n')+1:], false
		}
		return deliver(lines, bytes.Count(lines, []byte{'\n'}))
	})
}

// withoutMark obeys a byte-order mark, and returns how many bytes of UTF-8 it has dropped.
func withoutMark(text io.Reader) (io.Reader, int64, error) {
	const utf8Mark = "\xef\xbb\xbf"
	peeker := bufio.NewReaderSize(text, len(utf8Mark)) // Large reads go round its buffer.
	switch head, err := peeker.Peek(len(utf8Mark)); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, 0, err
	case isUTF16(head):
		return transform.NewReader(peeker, unicode.BOMOverride(transform.Nop)), 0, nil
	case string(head) == utf8Mark:
		dropped, err := peeker.Discard(len(utf8Mark))
		return peeker, int64(dropped), err
	}
	return peeker, 0, nil
}
