// Package shell is "peer fs": Hadoop's file system shell, with its flags, output and exit codes. Each command is
// written once, over package store, and so works alike on the cluster's files, on local ones and on S3.
//
// A command reports a path that fails and goes on to the next. It stops only for an error that would repeat for
// every other path.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/schollz/progressbar/v3"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/cli/shell/store"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
)

// Exit codes, which are Hadoop's.
const (
	exitFailure = 1
	exitUsage   = 255
)

// Connect makes a client of the cluster that the settings name.
type Connect func(config.Settings) (*client.Client, error)

// shell is one run of a command.
type shell struct {
	ctx        context.Context
	name       string // of the command
	properties properties
	cluster    func() (store.Store, error) // connects on first use, so that local paths need no peer
	s3         s3.Connector
	out        *bufio.Writer

	mu        sync.Mutex
	bar       *progressbar.ProgressBar // unseen until a transfer moves it
	failed    bool
	holding   bool
	held      []string // messages
	buckets   map[string]store.Store
	advice    string
	shortfall copies.Shortfall
}

// Run runs the command line that follows "peer fs" on the process's standard streams, and returns its exit code.
// If ctx ends first, it is for the caller to say so.
func Run(ctx context.Context, words []string, connect Connect) int {
	s := &shell{ctx: ctx, out: bufio.NewWriterSize(os.Stdout, outputBuffer), bar: terminal.NewBar(-1), buckets: map[string]store.Store{}}
	defer s.advise()
	line, err := parse(words)
	if s.name = line.command.name(); err == nil {
		err = s.run(line, connect)
	}
	if flushed := s.out.Flush(); err == nil {
		err = flushed
	}
	terminal.WarnOfShortfall(os.Stderr, s.shortfall)
	if mistake, misused := errors.AsType[usageError](err); misused {
		line.command.explain(mistake)
		s.noteAdvice(err)
		return exitUsage
	}
	if err != nil && ctx.Err() == nil {
		s.report(err)
	}
	if err != nil || s.failed {
		return exitFailure
	}
	return 0
}

// outputBuffer is the size of a pipe.
const outputBuffer = 64 << 10

func (s *shell) run(line commandLine, connect Connect) (err error) {
	if s.properties, err = line.generic.resolve(); err != nil {
		return err
	}
	s.s3.Keys = s3.TakeKeys(s.properties.all)
	var peers *client.Client
	defer func() {
		if peers != nil {
			peers.Close()
		}
	}()
	ctx := s.ctx
	s.cluster = sync.OnceValues(func() (store.Store, error) {
		settings, err := config.Load(line.flags)
		if err == nil {
			peers, err = connect(settings)
		}
		if err != nil {
			return nil, fatalError{err}
		}
		return store.Cluster(ctx, peers), nil
	})
	return line.action(s, line.operands)
}

func (s *shell) bucket(name string) (store.Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.buckets[name]; known != nil {
		return known, nil
	}
	bucket, err := s.s3.Bucket(s.ctx, name, s.properties.all)
	if err != nil {
		return nil, fatalError{err}
	}
	s.buckets[name] = store.Bucket(bucket, userName())
	return s.buckets[name], nil
}

// printf writes to standard output, whose errors stick and are reported at the end.
func (s *shell) printf(format string, args ...any) { fmt.Fprintf(s.out, format, args...) }

// warn writes a line to standard error, after all that has been printed so far.
func (s *shell) warn(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.out.Flush()
	_ = s.bar.Clear() // or the message would start in the middle of its line
	fmt.Fprintln(os.Stderr, terminal.Printable(fmt.Sprintf(format, args...)))
}

func (s *shell) stored(shortfall copies.Shortfall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shortfall = s.shortfall.Worst(shortfall)
}
