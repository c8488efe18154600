package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/docker/go-units"

	"github.com/starling/starling/ring/errs"
)

const (
	// maxFiles is well within the 253 descriptors that one message can carry.
	maxFiles = 64
	// A keeper that has not ended stopPatience after it was told to is killed.
	stopPatience = 10 * time.Second
)

// order asks the keeper to start a program. Its descriptors come first, on a socket of their own. The messages are gob
// and not CBOR because arguments and paths need not be UTF-8.
type order struct{ Args, Env []string }

// event is the keeper's answer to the policy or to an order, unless Ended or Used is set.
type event struct {
	Pid    int
	Failed *errs.Wire
	Unfit  bool

	Ended  bool
	Status syscall.WaitStatus

	Used int64 // the box is being stopped for having this much memory
}

// link is the peer's end of a keeper. The keeper kills the box when the link closes, for whatever reason.
type link struct {
	ordering sync.Mutex
	orders   *gob.Encoder
	files    *net.UnixConn
	answers  chan answer

	cancel context.CancelCauseFunc
	gone   chan struct{} // closed once no process is left
	why    error         // set before that
}

type answer struct {
	ended <-chan error
	err   error
}

var errClosed = errors.New("the task's box was closed")

func startKeeper(ctx context.Context, p policy) (*link, error) {
	talk, theirTalk, err := socketPair()
	if err != nil {
		return nil, err
	}
	files, theirFiles, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, talk.Close(), theirTalk.Close())
	}
	ctx, cancel := context.WithCancelCause(ctx)
	hangUp := func() { cancel(nil); _, _ = talk.Close(), files.Close() }
	cmd := exec.CommandContext(ctx, ownBinary())
	cmd.Args, cmd.Env = []string{keeperName}, []string{"GOMAXPROCS=2"}
	cmd.Stderr, cmd.ExtraFiles = os.Stderr, []*os.File{theirTalk, theirFiles}
	cmd.SysProcAttr = keeperAttributes(p.System)
	cmd.Cancel, cmd.WaitDelay = files.Close, stopPatience
	err = cmd.Start()
	_, _ = theirTalk.Close(), theirFiles.Close()
	if err != nil {
		hangUp()
		return nil, fmt.Errorf("start the task's keeper: %w", err)
	}
	l := &link{orders: gob.NewEncoder(talk), files: files, answers: make(chan answer, 1), cancel: cancel, gone: make(chan struct{})}
	go func() {
		defer close(l.gone)
		defer hangUp()
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		used := l.listen(gob.NewDecoder(talk))
		switch err := <-exited; {
		case used > 0:
			l.why = fmt.Errorf("%w: it used %s, and the limit is %s", ErrOverMemory, units.BytesSize(float64(used)), units.BytesSize(float64(p.Memory)))
		case ctx.Err() != nil:
			l.why = context.Cause(ctx)
		default:
			l.why = errors.Join(errors.New("the task's keeper died"), err)
		}
	}()
	if err := l.ask(l.orders.Encode(p)).err; err != nil {
		l.stop()
		return nil, err
	}
	return l, nil
}

// listen passes on events until the keeper ends, and returns the memory for which it stopped the box, if it did.
func (l *link) listen(events *gob.Decoder) (used int64) {
	running := map[int]chan error{}
	for {
		var e event
		switch err := events.Decode(&e); {
		case err != nil || e.Used > 0:
			return e.Used
		case e.Ended:
			running[e.Pid] <- Exited(e.Status)
			delete(running, e.Pid)
		case e.Unfit:
			l.answers <- answer{err: fmt.Errorf("%w: %w", ErrUnfit, e.Failed.Err())}
		case e.Failed != nil:
			l.answers <- answer{err: e.Failed.Err()}
		default:
			running[e.Pid] = make(chan error, 1)
			l.answers <- answer{ended: running[e.Pid]}
		}
	}
}

// Exited returns the *ExitError of a program that ended with a status, or nil if it succeeded.
func Exited(status syscall.WaitStatus) error {
	if status.Signaled() {
		return &ExitError{Code: -1, Signal: status.Signal()}
	} else if code := status.ExitStatus(); code != 0 {
		return &ExitError{Code: code}
	}
	return nil
}

// ask waits for the answer to what was just sent, with the given result.
func (l *link) ask(sent error) answer {
	if sent != nil && !errors.Is(sent, syscall.EPIPE) {
		l.cancel(sent)
	}
	select {
	case a := <-l.answers:
		return a
	case <-l.gone:
	}
	select {
	case a := <-l.answers:
		return a
	default:
		return answer{err: l.why}
	}
}

func (l *link) start(o order, files []*os.File) (wait func() error, err error) {
	numbers := make([]int, len(files))
	for i, f := range files {
		numbers[i] = int(f.Fd()) // also makes it blocking, as programs expect
	}
	l.ordering.Lock()
	defer l.ordering.Unlock()
	if _, _, err = l.files.WriteMsgUnix([]byte{0}, syscall.UnixRights(numbers...), nil); err == nil {
		err = l.orders.Encode(o)
	}
	runtime.KeepAlive(files)
	a := l.ask(err)
	if a.err != nil {
		return nil, a.err
	}
	return sync.OnceValue(func() error {
		select {
		case err := <-a.ended:
			return err
		case <-l.gone:
		}
		if len(a.ended) > 0 {
			return <-a.ended
		}
		return l.why
	}), nil
}

func (l *link) stop() {
	l.cancel(errClosed)
	<-l.gone
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	// macOS cannot make a socket that is already close-on-exec.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(pair[1]), keeperName)
	if ours, err = adopt(pair[0]); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// adopt replaces a descriptor with a connection that no child inherits.
func adopt(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), keeperName)
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}
