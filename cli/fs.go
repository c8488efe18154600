package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

func fsCommand() *cobra.Command {
	command := group("fs", "Work with the cluster's files",
		putCommand(), getCommand(), catCommand(), lsCommand(), mkdirCommand(), mvCommand(), rmCommand())
	command.Long = `Work with the cluster's files. Hadoop's spelling, as in "peer fs -put", works too.

A relative path is under /user/NAME. Quote a pattern (*, ?, [a-z], {a,b}) to keep it from your shell.
After a path that fails, the others are still processed, and the exit code is 1.`
	return command
}

// shell is one run of an fs command.
type shell struct {
	*client.Client
	ctx     context.Context
	command *cobra.Command

	mu     sync.Mutex
	bar    *progressbar.ProgressBar // unseen until a transfer moves it
	failed bool
}

func fsAction(command *cobra.Command, run func(*shell, []string) error) *cobra.Command {
	return connected(command, func(command *cobra.Command, cluster *client.Client, args []string) error {
		if slices.Contains(args, "") {
			return usageError{errors.New("a path is empty")} // an unset variable must not stand for the home directory
		}
		s := &shell{Client: cluster, ctx: command.Context(), command: command, bar: newBar(-1)}
		if err := s.note(run(s, args)); err != nil || !s.failed {
			return err
		}
		return errReported
	})
}

// note reports the failure of one path and returns nil, so that the command goes on. It returns the errors that
// would only repeat for every other path.
func (s *shell) note(err error) error {
	kind := errs.KindOf(err)
	if err == nil || s.ctx.Err() != nil || errors.Is(err, syscall.EPIPE) ||
		errors.Is(err, syscall.ENOSPC) || kind == errs.Unavailable || kind == errs.Unknown || kind == errs.Denied || kind == errs.NoSpace {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = true
	_ = s.bar.Clear() // or the message would start in the middle of its line
	complain(s.command, err)
	return nil
}

// each calls visit for everything that the patterns match.
func (s *shell) each(patterns []string, visit func(client.Match) error) error {
	for _, pattern := range patterns {
		matches, err := s.Glob(s.ctx, clusterPath(pattern))
		if err := s.note(err); err != nil {
			return err
		}
		for _, match := range matches {
			if err := s.note(visit(match)); err != nil {
				return err
			}
		}
	}
	return nil
}

// matches returns everything that the patterns match.
func (s *shell) matches(patterns []string) (all []client.Match, err error) {
	err = s.each(patterns, func(match client.Match) error {
		all = append(all, match)
		return nil
	})
	return all, err
}

// destination is where a command puts its sources: into a directory that exists, or under a name of its own.
type destination struct {
	path  string
	isDir bool
}

func (d destination) of(source string) string {
	if d.isDir {
		return path.Join(d.path, path.Base(source))
	}
	return d.path
}

// check refuses several sources, or a name typed with a final slash, unless there is a directory.
func (d destination) check(typed string, sources int) error {
	if !d.isDir && (sources > 1 || strings.HasSuffix(typed, "/")) {
		return errs.NotFound.New("%s: no such directory", d.path)
	}
	return nil
}

func (s *shell) destination(typed string, sources int) (destination, error) {
	d := destination{path: clusterPath(typed)}
	if err := s.makeHomeFor(d.path); err != nil {
		return d, err
	}
	info, err := s.Stat(s.ctx, d.path)
	if err != nil && errs.KindOf(err) != errs.NotFound {
		return d, err
	}
	d.isDir = info.IsDir
	return d, d.check(typed, sources)
}

// makeHomeFor makes the home directory on its first use.
func (s *shell) makeHomeFor(target string) error {
	if !strings.HasPrefix(target+"/", home()+"/") {
		return nil
	}
	return s.MkdirAll(s.ctx, home())
}

var home = sync.OnceValue(func() string {
	name := os.Getenv("HADOOP_USER_NAME")
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	return path.Join("/user", cmp.Or(name, "nobody"))
})

func clusterPath(typed string) string {
	if path.IsAbs(typed) {
		return path.Clean(typed)
	}
	return path.Join(home(), typed)
}
