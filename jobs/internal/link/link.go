// Package link joins a worker to the process of a job's own binary, which runs the attempt.
//
// The program gets two sockets and two windows of shared memory. On the first socket it is sent its assignment, and
// reports. On the second it passes the worker one end of a new socket for each stream of input, map output or output
// that it wants. A stream's bytes go through a window, and its socket only says where they are. The worker takes the
// program's word for nothing: it serves only what the assignment names, and checks the result.
package link

import (
	"errors"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/starling/starling/jobs/internal/attempt"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// Argument tells a program that a worker has started it.
const Argument = "--starling-task"

// Version changes with anything that a worker and a program built from another release would misunderstand.
const Version = 2

// The program's descriptors.
const (
	controlFD = 3 + iota
	streamsFD
	downloadsFD
	uploadFD
)

type greeting struct {
	Version    int
	Assignment task.Assignment
	Memory     int64
}

// report is a message from the program. The last has a result.
type report struct {
	Progress task.Progress
	Result   *attempt.Result
}

type streamKind uint8

// A stream that the program writes is closed by the worker once it has taken all of it.
const (
	readInput streamKind = iota
	readMapOutput
	writeMapOutput
	writePart
)

// request opens a stream.
type request struct {
	Kind           streamKind
	File           task.FileRef
	Offset, Length int64
	From           task.WorkerID
}

// socketPair returns one end as a connection, and the other for another process. They are not for datagrams, which a
// program could send to any local service.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock() // or a process that starts meanwhile would inherit them
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, errs.Unavailable.New("make a socket: %w", err)
	}
	far := os.NewFile(uintptr(ends[1]), "link")
	near, err := adopt(ends[0])
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return near, far, nil
}

// adopt turns a descriptor into a connection, and closes it.
func adopt(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "link")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	if local, ok := conn.(*net.UnixConn); ok {
		return local, nil
	}
	return nil, errors.Join(errors.New("it is not a local socket"), conn.Close())
}
