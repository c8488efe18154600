package segment

import (
	"encoding/binary"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// Reader reads the records of a segment. It returns none from a frame before checking the frame.
type Reader struct {
	in      io.Reader
	segment Segment
	left    int64
	digest  task.Digest
	buffer  []byte
	header  [frameHeader]byte // of the next frame, which is read along with the one before
	records []byte
	fail    func(error)

	key, value []byte
	shared     int // bytes that key has in common with the one before
}

// NewReader returns a reader of segment, whose bytes come from in. If they cannot be read or are damaged, it calls
// fail and ends early.
func NewReader(in io.Reader, segment Segment, fail func(error)) *Reader {
	return &Reader{in: in, segment: segment, left: segment.Size, fail: fail}
}

func (r *Reader) next() bool {
	if len(r.records) == 0 {
		if err := r.readFrame(); err != nil {
			r.fail(err)
		}
		if len(r.records) == 0 {
			return false
		}
	}
	var rest []byte
	r.shared, rest, r.value, r.records = cutRecord(r.records)
	r.key = append(r.key[:r.shared], rest...)
	return true
}

func (r *Reader) readFrame() error {
	if r.left == 0 {
		if r.digest != r.segment.Digest {
			return damaged()
		}
		return nil
	}
	if r.buffer == nil {
		r.buffer, r.key = make([]byte, r.segment.MaxFrame), make([]byte, 0, r.segment.MaxKey+wordSize)
		if _, err := io.ReadFull(r.in, r.header[:]); err != nil {
			return errs.NoEOF(err)
		}
	}
	size, sum := int64(binary.LittleEndian.Uint32(r.header[:])), binary.LittleEndian.Uint64(r.header[4:])
	if size == 0 || frameHeader+size > min(r.left, int64(len(r.buffer))) {
		return damaged()
	}
	r.left -= frameHeader + size
	read := r.buffer[:size+min(r.left, frameHeader)]
	if _, err := io.ReadFull(r.in, read); err != nil {
		return errs.NoEOF(err)
	}
	if xxhash.Sum64(read[:size]) != sum {
		return damaged()
	}
	copy(r.header[:], read[size:])
	r.records, r.digest = read[:size], Chain(r.digest, task.Digest(sum))
	return nil
}

func damaged() error { return errs.Corrupt.New("intermediate data fails its checksum") }
