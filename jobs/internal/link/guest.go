package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/attempt"
	"github.com/starling/starling/jobs/internal/spool"
	"github.com/starling/starling/jobs/sandbox"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/wire"
)

const maxBallast = 16 << 20

// awaitGreeting returns none if the worker speaks another version, which it is then told.
func awaitGreeting(control io.ReadWriter) (*greeting, error) {
	data, err := wire.ReadFrame(control, wire.MaxMessage)
	if err != nil {
		return nil, err
	}
	hello, theirs, err := wire.DecodeVersion[greeting](data, Version)
	if err != nil {
		return nil, err
	}
	if theirs != Version {
		failed := attempt.Failed(fmt.Errorf("%w: the program speaks job protocol %d and the peer %d; build it against the peer's release of Starling",
			sandbox.ErrUnfit, Version, theirs))
		return nil, wire.Write(control, report{Result: &failed})
	}
	return &hello, nil
}

// Guest is the program's end of a link. It runs the attempt that the worker sends.
func Guest(build jobs.Builder) error {
	control, err := adopt(controlFD)
	if err != nil {
		return fmt.Errorf("%s is for a peer to use: %w", Argument, err)
	}
	streams, err := adopt(streamsFD)
	if err != nil {
		return err
	}
	hello, err := awaitGreeting(control)
	if hello == nil {
		return err
	}
	g := guest{streams: streams}
	if g.downloads, err = adoptWindow(downloadsFD, downloadsSize, unix.PROT_READ); err != nil {
		return err
	}
	if g.upload, err = adoptWindow(uploadFD, uploadSize, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	// The engine's buffers are outside the heap, which is then so small that the collector would run for every few
	// batches of input. Ballast spaces its runs, and takes no memory itself as it is never touched.
	ballast := make([]byte, min(hello.Memory/8, maxBallast))
	defer runtime.KeepAlive(ballast)
	mapOutput := &upload{guest: g, kind: writeMapOutput}
	var spools atomic.Int64
	result := attempt.Run(context.Background(), build, hello.Assignment, attempt.Host{
		Memory: hello.Memory, Input: g, MapOutput: mapOutput, Fetch: g.fetch,
		CreatePart: func(context.Context) (storage.Writer, error) {
			part := &upload{guest: g, kind: writePart}
			return part, part.open()
		},
		NewSpool: func(quota *semaphore.Weighted) *spool.Spool {
			return spool.New(disk.OS{Root: dir}, fmt.Sprint(".scratch/", spools.Add(1)), quota)
		},
		Log: os.Stderr, Dir: func() (string, error) { return dir, nil },
		Start:  func(command jobs.Command) (func() error, error) { return start(dir, command) },
		Report: func(progress task.Progress) { _ = wire.Write(control, report{Progress: progress}) }, // the last write tells
	})
	if err := mapOutput.Close(); err != nil {
		result = attempt.Failed(err)
	}
	return wire.Write(control, report{Result: &result})
}

// start needs no sandbox, since this process is in one.
func start(dir string, c jobs.Command) (func() error, error) {
	name := c.Args[0]
	if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
		name = filepath.Join(dir, name)
	}
	command := exec.Command(name, c.Args[1:]...)
	command.Dir, command.Env = dir, append(os.Environ(), c.Env...)
	// A nil file would not be a nil interface.
	if c.Stdin != nil {
		command.Stdin = c.Stdin
	}
	if c.Stdout != nil {
		command.Stdout = c.Stdout
	}
	if c.Stderr != nil {
		command.Stderr = c.Stderr
	}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("%w: %w", sandbox.ErrUnfit, err)
	}
	return func() error {
		err := command.Wait()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return sandbox.Exited(exit.Sys().(syscall.WaitStatus))
		}
		return err
	}, nil
}

type guest struct {
	streams           *net.UnixConn
	downloads, upload []byte
}

func (g guest) dial(asked request) (*net.UnixConn, error) {
	conn, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	if _, _, err = g.streams.WriteMsgUnix([]byte{0}, unix.UnixRights(int(far.Fd())), nil); err == nil {
		err = wire.Write(conn, asked)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (g guest) Open(_ context.Context, file task.FileRef, offset, length int64) (storage.Reader, error) {
	conn, err := g.dial(request{Kind: readInput, File: file, Offset: offset, Length: length})
	return g.download(conn), err
}

func (g guest) fetch(ctx context.Context, from task.WorkerID, _ task.Fetch) (io.ReadCloser, error) {
	conn, err := g.dial(request{Kind: readMapOutput, From: from})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return g.download(conn), err
}

func (g guest) download(conn *net.UnixConn) download {
	return download{&receiver{conn: conn, window: bytes.NewReader(g.downloads)}}
}

// The worker knows which bytes were local, and how many copies a part has.
type download struct{ io.ReadCloser }

func (download) LocalBytes() int64 { return 0 }
func (*upload) ShortCopies() int   { return 0 }

// upload opens its stream when it is first needed.
type upload struct {
	guest guest
	kind  streamKind
	to    *sender
}

func (u *upload) open() error {
	if u.to == nil {
		conn, err := u.guest.dial(request{Kind: u.kind})
		if err != nil {
			return err
		}
		u.to = &sender{conn: conn, window: u.guest.upload}
	}
	return nil
}

func (u *upload) Write(p []byte) (int, error) {
	if err := u.open(); err != nil {
		return 0, err
	}
	return u.to.Write(p)
}

// Close returns once the worker has taken everything.
func (u *upload) Close() error {
	if u.to == nil {
		return nil
	}
	defer u.Abort()
	return u.to.finish()
}

func (u *upload) Abort() { _ = u.to.conn.Close() }
