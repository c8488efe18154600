package link

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/starling/starling/jobs/internal/attempt"
	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/wire"
)

// Notes give the bytes that they point at, until one is empty or points outside the window.
func FuzzNotes(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x0a"))
	f.Add([]byte("\x00\x00\x00\x09\x00\x00\x00\x02"))
	f.Fuzz(func(t *testing.T, notes []byte) {
		window := []byte("0123456789")
		notes = notes[:min(len(notes), 16*len(note{}))] // whose answers fit in a socket that nobody reads
		var want []byte
		sound := true
		for n := range slices.Chunk(notes, len(note{})) {
			if sound = len(n) == len(note{}); sound {
				at, length := int(binary.BigEndian.Uint32(n)), int(binary.BigEndian.Uint32(n[4:]))
				if sound = length > 0 && at+length <= len(window); sound {
					want = append(want, window[at:at+length]...)
					continue
				}
			}
			break
		}
		program, worker := connected(t)
		_, err := program.Write(notes)
		ringtest.Must(t, errors.Join(err, program.CloseWrite()))
		got, err := io.ReadAll(&receiver{conn: worker, window: bytes.NewReader(window)})
		if sound != (err == nil) || !bytes.HasPrefix(got, want) || sound && len(got) != len(want) {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add("mine", int64(2), int64(3))
	f.Add("mine", int64(1), int64(1<<63-1))
	f.Add("theirs", int64(0), int64(1))
	f.Fuzz(func(t *testing.T, ref string, offset, length int64) {
		var got []byte
		result, opened := hosted(t, reads(ref, offset, length, &got))
		if ref == "mine" && 0 <= min(offset, length) && max(offset, length, offset+length) <= 10 {
			if result.Failure != nil || string(got) != "0123456789"[offset:][:length] {
				t.Fatalf("read %q, and ended in %v", got, result.Failure)
			}
		} else if opened > 0 || len(got) > 0 {
			t.Fatalf("read %q, which is not the task's", got)
		}
	})
}

// Whatever a program reports, the result that leaves the worker names no bytes that it did not write, and no input
// that the worker did not skip.
func FuzzResult(f *testing.F) {
	f.Add(wire.Encode(attempt.Result{Segments: [][]segment.Segment{{{Offset: 4, Size: 6, MaxFrame: 6}}}}))
	f.Add(wire.Encode(attempt.Result{Segments: [][]segment.Segment{{{Size: 10, MaxFrame: 1 << 40}}}}))
	f.Add(wire.Encode(attempt.Result{Outcome: task.Outcome{Failure: errs.ToWire(context.Canceled), Lost: []task.AttemptID{{Number: 1}}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		claimed, err := wire.Decode[attempt.Result](data)
		if err != nil {
			return
		}
		const written = 10
		result := (&server{mapOutputSize: written}).settle(claimed)
		for _, run := range slices.Concat(result.Segments...) {
			if min(run.Offset, run.Size, int64(run.MaxFrame)) < 0 || max(run.Offset, run.Size, run.Offset+run.Size, int64(run.MaxFrame)) > written {
				t.Fatalf("the run %+v passed", run)
			}
		}
		if len(result.Lost) > 0 || len(result.Counters.Skipped) > 0 || result.Counters.LocalInputBytes > 0 {
			t.Fatalf("%+v passed", result)
		}
	})
}
