package shell

import (
	"context"
	"iter"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/starling/starling/blockstore/files"
)

// A copy that makes a directory on the cluster marks it as unfinished, and lifts the mark when the whole command has
// succeeded. The same command then carries on in a marked directory, where Hadoop would nest a second tree in it or
// refuse each file.
//
// The mark is the directory's time of access, which nothing else uses. Unlike a file it shows in no listing and
// counts against no quota, and unlike a note on this machine it goes wherever the directory goes.

// unfinishedMark is a moment early in 1970 that stands for a source.
func unfinishedMark(source item) time.Time {
	system := string(source.root.scheme)
	if source.root.onS3() {
		system = source.root.prefix()
	}
	return time.UnixMilli(1 + int64(uint32(xxhash.Sum64String(system+source.Path))))
}

func unfinished(source, target item) bool {
	return source.IsDir && target.IsDir && target.Accessed.Equal(unfinishedMark(source))
}

// plan chooses a source's target and, for a tree, makes the directory.
func (c *copier) plan(source item, to destination, alone bool) (t task, err error) {
	t = task{from: source, to: to.of(source)}
	if alone && unfinished(source, to.item) {
		t.to = to.item
	}
	if c.move && source.is(t.to) {
		return t, failf("`%s' to `%s': are identical", source.shown, t.to.uri())
	}
	if err := checkApart(source, t.to); err != nil || !source.IsDir {
		return t, err
	}
	if t.to, err = c.look(t.to); err != nil {
		return t, err
	}
	t.resumed = unfinished(source, t.to)
	// A signal between the two steps would leave a directory that the next run nests in.
	defer func(outer context.Context) { c.ctx = outer }(c.ctx)
	c.ctx = context.WithoutCancel(c.ctx)
	if made, err := c.makeTarget(t); !made || t.to.root.scheme != clusterScheme {
		return t, err
	}
	t.to.Accessed = unfinishedMark(source)
	return t, t.to.blame(t.to.store.SetAttributes(c.ctx, t.to.Path, files.Attributes{Accessed: t.to.Accessed}))
}

// unmark lifts the marks, unless running the command again could add something.
func (c *copier) unmark(marked []task) error {
	if c.failed {
		return nil
	}
	for _, t := range marked {
		// With a mode, the change takes only ownership, and not the right to write, which -p may have taken away.
		attributes, err := c.preserved(t)
		if attributes.Accessed = time.UnixMilli(0); err == nil {
			err = t.to.store.SetAttributes(c.ctx, t.to.Path, attributes)
		}
		if err != nil {
			return t.to.blame(err)
		}
	}
	return nil
}

// storedIn returns a function that tells whether an earlier run has stored a file of a directory: its target has the
// same length, and is no older. It must be asked in the order of names, since it reads the target's listing alongside.
func (c *copier) storedIn(dir task) (stored func(item) (bool, error), stop func()) {
	if !dir.resumed {
		return func(item) (bool, error) { return false, nil }, func() {}
	}
	next, stop := iter.Pull2(c.children(dir.to))
	target, err, more := next()
	return func(file item) (bool, error) {
		for more && err == nil && target.Name < file.Name {
			target, err, more = next()
		}
		same := more && target.Name == file.Name && !target.IsDir && !file.IsDir && target.size() == file.size()
		return same && target.Modified.UnixMilli() >= file.Modified.UnixMilli(), err
	}, stop
}
