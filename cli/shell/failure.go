package shell

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/ring/errs"
)

// usageError is a command line that cannot be understood.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// fatalError ends the command, whatever the kind of its cause.
type fatalError struct{ error }

// pathError is a failure that already names its path.
type pathError struct {
	message string
	cause   error
}

func (e pathError) Error() string { return e.message }
func (e pathError) Unwrap() error { return e.cause }

// failf returns a failure in Hadoop's own words, which scripts match.
func failf(format string, args ...any) error { return pathError{message: fmt.Sprintf(format, args...)} }

var hadoopWords = map[errs.Kind]string{
	errs.NotFound:     "No such file or directory",
	errs.Exists:       "File exists",
	errs.IsDirectory:  "Is a directory",
	errs.NotDirectory: "Is not a directory",
	errs.NotEmpty:     "Directory is not empty",
}

// blame puts an item's path before an error, unless that is nil or names a path already.
func (it item) blame(err error) error {
	if _, named := errors.AsType[pathError](err); err == nil || named || general(err) {
		return err
	}
	if len(it.shown) > files.MaxPath {
		it.shown = fmt.Sprintf("%.40s...", it.shown)
	}
	return advised(pathError{fmt.Sprintf("`%s': %s", it.shown, it.reason(err)), err}, it.adviceOn(err))
}

// blameLookUp is blame for finding a path, when a cluster that does not answer has nothing to do with which path it is.
func (it item) blameLookUp(err error) error {
	if fatal(err) {
		return err
	}
	return it.blame(err)
}

func (it item) reason(err error) string {
	if words, known := hadoopWords[errs.KindOf(err)]; known {
		return words
	}
	message := strings.TrimPrefix(err.Error(), "s3://"+it.root.host+it.Path+": ")
	reason := strings.TrimPrefix(strings.TrimPrefix(message, it.Path+": "), path.Base(it.Path)+": ")
	if other, why, found := strings.Cut(reason, ": permission denied"); found && path.IsAbs(other) {
		return "Permission denied at " + other + why
	}
	first, size := utf8.DecodeRuneInString(reason)
	if word, _, _ := strings.Cut(reason, " "); strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return reason // it starts with a name
	}
	return string(unicode.ToUpper(first)) + reason[size:]
}

// general reports whether an error is about the command as a whole.
func general(err error) bool {
	_, misused := errors.AsType[usageError](err)
	_, marked := errors.AsType[fatalError](err)
	return misused || marked || errs.KindOf(err) == errs.Denied
}

func fatal(err error) bool {
	kind := errs.KindOf(err)
	return general(err) || kind == errs.Unavailable || kind == errs.Unknown || kind == errs.NoSpace
}

// note reports the failure of one path and returns nil, so that the command goes on. It returns the errors that
// would only repeat for every other path.
func (s *shell) note(err error) error {
	if err == nil || s.ctx.Err() != nil || fatal(err) {
		return err
	}
	s.report(err)
	return nil
}

func (s *shell) report(err error) {
	s.noteAdvice(err)
	lines := []string{err.Error()}
	if _, named := errors.AsType[pathError](err); !named { // otherwise a line break may be part of a name
		lines = strings.Split(err.Error(), "\n")
	}
	s.mu.Lock()
	s.failed, s.held = true, append(s.held, lines...)
	wait := s.holding && len(s.held) < maxHeld
	s.mu.Unlock()
	if !wait {
		s.release()
	}
}

// maxHeld bounds the messages that wait to be put in order.
const maxHeld = 1000

// release prints the messages that have been held.
func (s *shell) release() {
	s.mu.Lock()
	lines := s.held
	if s.held = nil; s.holding {
		slices.Sort(lines)
	}
	s.mu.Unlock()
	for _, line := range lines {
		s.warn("%s: %s", s.name, line)
	}
}

// holdMessages keeps the failures of parallel work from reaching a script in another order at each run. A person at a
// terminal sees them at once.
func (s *shell) holdMessages() (done func()) {
	s.holding = !terminal.Is(os.Stderr)
	return func() {
		s.release()
		s.holding = false
	}
}
