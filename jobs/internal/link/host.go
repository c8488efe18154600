package link

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/attempt"
	"github.com/starling/starling/jobs/internal/pipe"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/wire"
)

// Starter starts a command with further descriptors.
type Starter func(command jobs.Command, extra ...*os.File) (wait func() error, err error)

// Host runs an attempt in the job's program, until that ends or the context does.
func Host(attemptCtx context.Context, assignment task.Assignment, host attempt.Host, start Starter) attempt.Result {
	createPart := func() (storage.Writer, error) { return host.CreatePart(attemptCtx) } // it outlasts the program
	shared, err := newWindows()
	if err != nil {
		return attempt.Failed(err)
	}
	defer shared.close()
	ctx, fail := context.WithCancelCause(attemptCtx)
	defer fail(nil)
	s := &server{ctx: ctx, fail: fail, createPart: createPart, assignment: assignment, host: host, windows: shared}
	result, err := s.run(start)
	fail(cmp.Or(err, errOver))
	s.calls.Wait()
	if cause := context.Cause(ctx); !errors.Is(cause, errOver) {
		result = attempt.Failed(cause)
	}
	result.Reading = s.reading()
	return s.settle(result)
}

var errOver = errors.New("the attempt is over")

func (s *server) run(start Starter) (attempt.Result, error) {
	control, controlEnd, err := socketPair()
	if err != nil {
		return attempt.Result{}, err
	}
	defer controlEnd.Close()
	s.closeAtEnd(control)
	streams, streamsEnd, err := socketPair()
	if err != nil {
		return attempt.Result{}, err
	}
	defer streamsEnd.Close()
	s.closeAtEnd(streams)
	log, logEnd, err := os.Pipe()
	if err != nil {
		return attempt.Result{}, err
	}
	defer logEnd.Close()
	s.calls.Go(func() {
		defer log.Close()
		_, _ = io.Copy(s.host.Log, pipe.LogReader(log)) // a log takes everything
	})
	context.AfterFunc(s.ctx, func() { pipe.EndLog(log) })

	name := s.assignment.Setup.Spec.Name
	command := jobs.Command{Args: []string{"./" + name, Argument}, Stdout: logEnd, Stderr: logEnd}
	wait, err := start(command, controlEnd, streamsEnd, s.windows.downloadsFile, s.windows.upload)
	if err != nil {
		return attempt.Result{}, err
	}
	_ = controlEnd.Close() // so that the program's end shows here
	s.calls.Go(func() { s.accept(streams) })
	if result := s.converse(control); result != nil {
		return *result, nil
	}
	if err := cmp.Or(context.Cause(s.ctx), wait()); err != nil {
		return attempt.Result{}, fmt.Errorf("%s: %w", name, err)
	}
	return attempt.Result{}, errs.Invalid.New("%s ended before its task did; its main must call program.Main, and its tasks must not call os.Exit", name)
}

// converse returns nil if the program ends without a result.
func (s *server) converse(control *net.UnixConn) *attempt.Result {
	if wire.Write(control, greeting{Version, s.assignment, s.host.Memory}) != nil {
		return nil
	}
	for reports := bufio.NewReader(control); ; {
		next, err := wire.Read[report](reports)
		if err != nil || next.Result != nil {
			return next.Result
		}
		next.Progress.Waiting, next.Progress.Status = "", fmt.Sprintf("%.*s", attempt.MaxName, next.Progress.Status)
		s.host.Report(next.Progress)
	}
}

func (s *server) closeAtEnd(conn io.Closer) (stop func() bool) {
	return context.AfterFunc(s.ctx, func() { _ = conn.Close() })
}

// settle puts what the worker knows in place of what the program says, and commits the part if all is well.
func (s *server) settle(result attempt.Result) attempt.Result {
	if err := s.check(result); err != nil {
		result = attempt.Failed(errs.Invalid.New("the program's result is malformed: %w", err))
	}
	counters := &result.Counters
	counters.LocalInputBytes, counters.Skipped = min(s.localBytes.Load(), counters.InputBytes), nil
	switch {
	case s.part == nil:
	case result.Failure != nil:
		s.part.Abort()
	default:
		if err := s.part.Close(); err != nil {
			return attempt.Failed(fmt.Errorf("write output: %w", err))
		}
		counters.ShortCopies = s.part.ShortCopies()
	}
	return result
}

// maxSaid is ample for the counters and the error of an attempt that keeps to the engine's limits.
const maxSaid = 96 << 10

// check refuses a result that could mislead a peer. One that is merely wrong harms only its own job.
func (s *server) check(result attempt.Result) error {
	if len(wire.Encode(result.Counters))+len(wire.Encode(result.Failure)) > maxSaid {
		return errors.New("it is too large")
	}
	for name := range result.Counters.User {
		if len(name) > attempt.MaxName { // the names of all attempts must fit in the job's record together
			return errors.New("a counter's name is too long")
		}
	}
	for _, id := range result.Lost {
		if !slices.ContainsFunc(s.assignment.Sources, func(source task.Source) bool { return slices.Contains(source.Outputs, id) }) {
			return fmt.Errorf("%s was not one of its sources", id)
		}
	}
	for _, run := range slices.Concat(result.Segments...) {
		if run.Offset < 0 || run.Size < 0 || run.Offset > s.mapOutputSize || run.Size > s.mapOutputSize-run.Offset {
			return errors.New("a run lies outside the map's output")
		}
		if min(run.MaxFrame, run.MaxKey) < 0 || int64(max(run.MaxFrame, run.MaxKey)) > run.Size { // its reader allocates that much
			return errors.New("a run's frame or key is larger than the run")
		}
	}
	return nil
}
