// Package guard keeps a fault in a job's code from ending the peer that runs it.
package guard

import (
	"context"
	"fmt"
	"runtime/debug"
)

// Call turns a panic in f into an error that shows where it happened.
func Call(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

// Drive runs feed and then finish, as the API promises a mapper or a reducer: finish is always called, and after a
// failure it finds ctx ended. fail must end ctx. Drive returns the first cause of failure.
func Drive(ctx context.Context, fail context.CancelCauseFunc, feed, finish func() error) error {
	for _, step := range []func() error{feed, finish} {
		if err := Call(step); err != nil {
			fail(err)
		}
	}
	return context.Cause(ctx)
}
