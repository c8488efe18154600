package errs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"
)

func TestOnlyTheOutermostKindMatchesOnEitherSideOfTheWire(t *testing.T) {
	for outer := range descriptions {
		for inner := range descriptions {
			local := fmt.Errorf("context: %w", outer.New("outer: %w", inner.At("/path")))
			for _, err := range []error{local, ToWire(local).Err()} {
				if KindOf(err) != outer || err.Error() != "context: outer: /path: "+inner.Error() {
					t.Errorf("%q is of kind %q, not %q", err, KindOf(err), outer)
				}
				if errors.Is(err, inner) != (inner == outer) || errors.Is(err, fs.ErrNotExist) != (outer == NotFound) {
					t.Errorf("%q of kind %q matches the wrong kinds", err, outer)
				}
			}
		}
	}
}

func TestCauseStaysReachable(t *testing.T) {
	cause := &fs.PathError{Err: io.ErrShortWrite}
	err := NoSpace.New("%w", cause)
	if found, _ := errors.AsType[*fs.PathError](err); found != cause || !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("%q hides its cause", err)
	}
}

func TestNoErrorCrossesTheWireAsNone(t *testing.T) {
	if err := ToWire(nil).Err(); err != nil {
		t.Error(err)
	}
}
