package link

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/attempt"
	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/sandbox"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/wire"
)

// hosted runs an attempt whose program is a function, and returns its result and how often the storage was read.
func hosted(t *testing.T, program func(guest) attempt.Result) (attempt.Result, int64) {
	source := task.AttemptID{Number: 1}
	assignment := task.Assignment{
		Splits:  []task.Split{{Path: "/in", Ref: task.FileRef("mine"), FileSize: 10, Length: 10}},
		Sources: []task.Source{{Worker: "a", Outputs: []task.AttemptID{source}}},
	}
	var files countedFiles
	host := attempt.Host{Input: &files, MapOutput: io.Discard, Log: io.Discard, Report: func(task.Progress) {}}
	var running sync.WaitGroup
	defer running.Wait()
	result := Host(t.Context(), assignment, host, func(_ jobs.Command, extra ...*os.File) (func() error, error) {
		var ends [2]*net.UnixConn
		for i := range ends {
			conn, err := net.FileConn(extra[i])
			ringtest.Must(t, err)
			ends[i] = conn.(*net.UnixConn)
		}
		downloads, err := mapFile(extra[2], downloadsSize, unix.PROT_READ)
		ringtest.Must(t, err)
		t.Cleanup(func() { ringtest.Must(t, unix.Munmap(downloads)) })
		running.Go(func() {
			defer func() { _, _ = ends[1].Close(), ends[0].Close() }()
			if _, err := wire.Read[greeting](ends[0]); err != nil { // as a real program does before anything else
				t.Error(err)
			}
			_ = wire.Write(ends[0], report{Result: new(program(guest{streams: ends[1], downloads: downloads}))}) // the host may have hung up
		})
		return func() error { return nil }, nil
	})
	return result, files.opened.Load()
}

type countedFiles struct{ opened atomic.Int64 }

func (f *countedFiles) Open(_ context.Context, _ task.FileRef, offset, length int64) (storage.Reader, error) {
	f.opened.Add(1)
	return download{io.NopCloser(strings.NewReader("0123456789"[offset:][:length]))}, nil
}

func reads(ref string, offset, length int64, got *[]byte) func(guest) attempt.Result {
	return func(g guest) attempt.Result {
		if stream, err := g.Open(context.Background(), task.FileRef(ref), offset, length); err == nil {
			defer stream.Close()
			*got, _ = io.ReadAll(stream)
		}
		return attempt.Result{}
	}
}

func TestAProgramReadsOnlyItsOwnInput(t *testing.T) {
	var got []byte
	if result, _ := hosted(t, reads("mine", 2, 3, &got)); result.Failure != nil || string(got) != "234" {
		t.Errorf("read %q, and ended in %v", got, result.Failure)
	}
	for _, program := range []func(guest) attempt.Result{reads("theirs", 0, 1, &got), reads("mine", -1, 2, &got), reads("mine", 5, 6, &got)} {
		if result, opened := hosted(t, program); !errors.Is(result.Failure.Err(), errs.Invalid) || opened > 0 || len(got) > 0 {
			t.Errorf("read %q, and ended in %v", got, result.Failure)
		}
	}
}

func TestAMisleadingResultIsRefused(t *testing.T) {
	for problem, claimed := range map[string]attempt.Result{
		"outside the map's output": {Segments: [][]segment.Segment{{{Offset: 0, Size: 1}}}},
		"not one of its sources":   {Outcome: task.Outcome{Failure: errs.ToWire(errs.Unavailable), Lost: []task.AttemptID{{Task: task.ID{Index: 99}}}}},
		"name is too long":         {Outcome: task.Outcome{Counters: task.Counters{User: map[string]int64{strings.Repeat("x", attempt.MaxName+1): 1}}}},
		"too large":                {Outcome: task.Failed(errors.New(strings.Repeat("x", 1<<20)))},
	} {
		result, _ := hosted(t, func(guest) attempt.Result { return claimed })
		if err := result.Failure.Err(); !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), problem) || result.Lost != nil {
			t.Errorf("got %.200v, want %q", err, problem)
		}
	}
}

func TestOnlyTheWorkerSaysWhichSplitWasBeingRead(t *testing.T) {
	result, _ := hosted(t, func(guest) attempt.Result { return attempt.Result{Outcome: task.Outcome{Reading: -1}} })
	if result.Failure != nil || result.Reading != 0 {
		t.Errorf("got split %d, and %v", result.Reading, result.Failure)
	}
}

func TestACommandOfAProgramFailsAsOneOfAPeerDoes(t *testing.T) {
	wait, err := start(t.TempDir(), jobs.Command{Args: []string{"sh", "-c", "exit 3"}})
	ringtest.Must(t, err)
	err = wait()
	if exit, ok := errors.AsType[*sandbox.ExitError](err); !ok || exit.Code != 3 {
		t.Errorf("got %T: %[1]v", err)
	}
}
