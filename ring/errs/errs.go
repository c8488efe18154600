// Package errs holds the kinds of error that cross the wire. A kind tells the caller what to do next; the
// message tells a person what happened. Test for a kind with errors.Is.
package errs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
)

// Kind classifies an error, and is itself an error. Its numbers are part of the protocol.
type Kind uint8

// The kinds.
const (
	Other       Kind = iota
	NotFound         // also matches fs.ErrNotExist
	Exists           // also matches fs.ErrExist
	Denied           // also matches fs.ErrPermission
	Invalid          // the request is wrong, and sending it again cannot help
	Conflict         // a condition did not hold: read again and retry
	Unavailable      // nothing was done; a later try may work
	Unknown          // the request may or may not have taken effect
	NoSpace
	Corrupt
	NotDirectory
	IsDirectory
	NotEmpty
	Forbidden // to this user, where Denied is for a stranger; also matches fs.ErrPermission
	OverQuota
	Busy
)

var descriptions = map[Kind]string{
	Other:        "failed",
	NotFound:     "no such file or directory",
	Exists:       "file exists",
	Denied:       "permission denied",
	Invalid:      "invalid request",
	Conflict:     "changed by someone else",
	Unavailable:  "unavailable",
	Unknown:      "outcome unknown",
	NoSpace:      "no space left",
	Corrupt:      "damaged data",
	NotDirectory: "not a directory",
	IsDirectory:  "is a directory",
	NotEmpty:     "directory is not empty",
	Forbidden:    "permission denied",
	OverQuota:    "quota exceeded",
	Busy:         "another writer has it open",
}

var standard = map[Kind]error{NotFound: fs.ErrNotExist, Exists: fs.ErrExist, Denied: fs.ErrPermission, Forbidden: fs.ErrPermission}

func (k Kind) Error() string { return descriptions[k] }

// Is makes a kind match its counterpart in io/fs.
func (k Kind) Is(target error) bool { return target != nil && standard[k] == target }

// New returns an error of this kind whose message is formatted as by fmt.Errorf. The kind replaces that of
// any error that it wraps.
func (k Kind) New(format string, args ...any) error {
	return &kinded{kind: k, cause: fmt.Errorf(format, args...)}
}

// At returns an error of this kind that names a path.
func (k Kind) At(path string) error { return fmt.Errorf("%s: %w", path, k) }

type kinded struct {
	kind  Kind
	cause error
}

func (e *kinded) Error() string { return e.cause.Error() }

// Is and As stand in for Unwrap, to hide the kind of the cause. Otherwise an Unknown that came of an Unavailable
// would also say that nothing was done, and would stop saying so once it had crossed the wire.
func (e *kinded) Is(target error) bool {
	if _, isKind := target.(Kind); isKind || slices.Contains(slices.Collect(maps.Values(standard)), target) {
		return errors.Is(e.kind, target)
	}
	return errors.Is(e.cause, target)
}

func (e *kinded) As(target any) bool { return errors.As(e.kind, target) || errors.As(e.cause, target) }

// KindOf returns the outermost kind in err, or Other.
func KindOf(err error) Kind {
	kind, _ := errors.AsType[Kind](err)
	return kind
}

// Wire is an error in a form that can be encoded. A nil *Wire stands for no error.
type Wire struct {
	Kind    Kind
	Message string
}

// ToWire keeps the kind and the message of err.
func ToWire(err error) *Wire {
	if err == nil {
		return nil
	}
	return &Wire{Kind: KindOf(err), Message: err.Error()}
}

// Err is the inverse of ToWire.
func (w *Wire) Err() error {
	if w == nil {
		return nil
	}
	return w.Kind.New("%s", w.Message)
}

// NoEOF turns io.EOF into io.ErrUnexpectedEOF, for places where more must follow.
func NoEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
