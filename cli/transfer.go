package cli

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// transfersAtOnce lets small files share the ledger's syncs, and bounds the memory of their batches.
const transfersAtOnce = 16

// transfer copies trees in either direction, several files at a time.
type transfer struct {
	*shell
	group *errgroup.Group
}

// runTransfer waits for all that start spawns. It stops early only for an error that note does not absorb.
func (s *shell) runTransfer(start func(*transfer) error) error {
	t := &transfer{shell: s}
	defer func(outer context.Context) { s.ctx = outer }(s.ctx)
	t.group, s.ctx = errgroup.WithContext(s.ctx)
	t.group.SetLimit(transfersAtOnce)
	t.group.Go(func() error { return start(t) })
	err := t.group.Wait()
	_ = t.bar.Clear()
	return err
}

// Write counts bytes on the progress bar.
func (t *transfer) Write(p []byte) (int, error) {
	t.moved(len(p))
	return len(p), nil
}

func (t *transfer) moved(bytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.bar.Add(bytes) // a terminal that cannot be written to is no failure of the copy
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
