package cli

import (
	"context"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"
)

// transfersAtOnce lets small files share the ledger's syncs, and bounds the memory of their batches.
const transfersAtOnce = 16

// transfer copies trees in either direction, several files at a time.
type transfer struct {
	*shell
	group *errgroup.Group
	bar   *progressbar.ProgressBar
}

// runTransfer waits for all that start spawns. It stops early only for an error that note does not absorb.
func (s *shell) runTransfer(start func(*transfer) error) error {
	t := &transfer{shell: s, bar: newBar(-1)}
	defer func(outer context.Context) { s.ctx = outer }(s.ctx)
	t.group, s.ctx = errgroup.WithContext(s.ctx)
	t.group.SetLimit(transfersAtOnce)
	t.group.Go(func() error { return start(t) })
	err := t.group.Wait()
	_ = t.bar.Finish() // a terminal that cannot be written to is no failure of the copy
	return err
}

// spawn runs work beside the caller if there is room, and otherwise itself: waiting for room could deadlock.
func (t *transfer) spawn(work func() error) error {
	noted := func() error { return t.note(work()) }
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	if t.group.TryGo(noted) {
		return nil
	}
	return noted()
}
