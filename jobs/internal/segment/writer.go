package segment

import (
	"encoding/binary"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/starling/starling/jobs/task"
)

const (
	frameHeader = 12
	// frameSize is where a frame is closed. A merge holds one frame of each segment, and they should stay in cache.
	frameSize = 16 << 10
	// flushSize is enough to make the cost of a system call small.
	flushSize = 256 << 10
)

// Segment locates a run in the stream that it was written to.
type Segment struct {
	Offset int64
	Size   int64
	// MaxFrame and MaxKey together are the memory that reading it takes.
	MaxFrame, MaxKey int
	// Digest chains the checksums of the frames, so it shows any that are missing or out of place.
	Digest task.Digest
}

// Chain returns the digest of a sequence, given the digest of all but its last member.
func Chain(digest, last task.Digest) task.Digest {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], uint64(digest))
	binary.LittleEndian.PutUint64(both[8:], uint64(last))
	return task.Digest(xxhash.Sum64(both[:]))
}

// Writer writes segments one after another. It keeps its first error for Flush.
type Writer struct {
	out     io.Writer
	err     error
	buffer  []byte // closed frames, then the open one
	open    int    // where the open frame starts
	key     []byte // the last of the segment
	current Segment
}

// NewWriter returns a writer to out.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out: out, buffer: make([]byte, frameHeader)}
}

// Add adds a record to the current segment.
func (w *Writer) Add(key, value []byte) {
	shared := Shared(w.key, key)
	w.key = append(w.key[:shared], key[shared:]...)
	w.current.MaxKey = max(w.current.MaxKey, len(key))
	w.buffer = appendRecord(w.buffer, shared, key[shared:], value)
	if len(w.buffer)-w.open >= frameSize {
		w.closeFrame()
	}
}

// End ends the current segment, which may be empty, and starts the next.
func (w *Writer) End() Segment {
	w.closeFrame()
	ended := w.current
	w.current, w.key = Segment{Offset: ended.Offset + ended.Size}, w.key[:0]
	return ended
}

// Flush writes out the segments that have ended.
func (w *Writer) Flush() error {
	if w.err == nil {
		_, w.err = w.out.Write(w.buffer[:w.open])
	}
	w.buffer, w.open = append(w.buffer[:0], w.buffer[w.open:]...), 0
	return w.err
}

func (w *Writer) closeFrame() {
	frame := w.buffer[w.open:]
	payload := frame[frameHeader:]
	if len(payload) == 0 {
		return
	}
	sum := xxhash.Sum64(payload)
	binary.LittleEndian.PutUint32(frame, uint32(len(payload)))
	binary.LittleEndian.PutUint64(frame[4:], sum)
	w.current.Size += int64(len(frame))
	w.current.MaxFrame = max(w.current.MaxFrame, len(frame))
	w.current.Digest = Chain(w.current.Digest, task.Digest(sum))

	w.open = len(w.buffer)
	w.buffer = append(w.buffer, make([]byte, frameHeader)...)
	if w.open >= flushSize {
		_ = w.Flush() // The caller's Flush reports it.
	}
}
