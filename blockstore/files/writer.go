package files

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/writes"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
)

// Writer writes a file, or a new end for one, that nobody sees until Commit. Meanwhile no other writer gets the name.
// It is for one goroutine, and must be closed.
type Writer struct {
	files  *Files
	ctx    context.Context
	target target
	name   string
	opened vacancy
	lease  ledger.Key
	// writes has an id for each try at opening. The last is the one that is used.
	writes []block.WriteID
	// kept is the start of the old content, which the write goes after.
	kept   block.Content
	blocks *copies.Writer
	size   int64
	// quotas are as they were at the start. They end a write early that they would refuse in the end.
	quotas []*account
	failed error // of a Write, after which the file would be short
}

// Create fails at once if the name is taken, and Commit fails if it has been taken since.
func (f *Files) Create(ctx context.Context, name string, options Options) (*Writer, error) {
	w, err := f.create(ctx, name, options)
	if err == nil && w.extends() {
		old := w.opened.Content
		w.keep(old[:len(old)-worthMerging(old)], old.Size())
	}
	return w, err
}

func (f *Files) create(ctx context.Context, name string, options Options) (*Writer, error) {
	if name = path.Clean(name); name == "/" {
		return nil, errs.IsDirectory.At(name)
	}
	return f.open(ctx, f.target(path.Dir(name), options), path.Base(name))
}

func (f *Files) open(ctx context.Context, t target, name string) (*Writer, error) {
	w := &Writer{files: f, ctx: ctx, target: t, name: name}
	if err := f.update(ctx, w.claim); err != nil {
		w.Close()
		return nil, unseen(err)
	}
	if w.extends() {
		w.target.options.Layout = w.opened.Layout
	}
	w.blocks = f.config.Copies.NewWriter(ctx, w.write(), w.target.options.Layout)
	return w, nil
}

// unseen is for an error in opening a write, which nobody will see whatever became of it.
func unseen(err error) error {
	if errs.KindOf(err) == errs.Unknown {
		return errs.Unavailable.New("cannot start a write: %w", err)
	}
	return err
}

func (w *Writer) write() block.WriteID { return w.writes[len(w.writes)-1] }

// extends reports whether the writer changes a file that exists, as opposed to making one.
func (w *Writer) extends() bool { return w.target.options.Append && w.opened.exists() }

// claim takes the lease and opens the write.
func (w *Writer) claim(e *edit) error {
	dir, found, err := w.files.vacancies(w.ctx, w.target, []string{w.name}, w.writes)
	if err != nil {
		return err
	}
	if w.opened = found[0]; !w.extends() {
		_, err = e.admit(dir, &w.opened, w.target.options, nil)
	}
	if err = cmp.Or(w.opened.refusal, err); err == nil {
		w.quotas, err = e.accountsOf(dir.slots)
	}
	if err != nil {
		return err
	}
	clear(e.accounts) // nothing is charged until the commit
	if records, near := w.files.config.Writes, uint64(dir.last().Dir); w.target.computed {
		w.writes = append(w.writes, records.OpenHere(e.Txn, near, w.target.options.Layout.Replication))
	} else {
		w.writes = append(w.writes, records.Open(e.Txn, near, 1)...)
	}
	id := w.write()
	w.lease = w.files.lease(dir.last().Dir, w.name)
	e.Require(w.lease, w.opened.lease)
	e.Require(w.opened.key(), w.opened.version)
	e.Put(w.lease, id[:])
	return nil
}

// mergeAt is how many small pieces a file may end in before an append writes them again as one.
const mergeAt = 8

// worthMerging returns how many of the last extents an append should write again. A piece is taken only along with
// as many bytes that are newer, so each byte is copied a logarithmic number of times, and no more than a block at
// once. Only a file that would otherwise run out of pieces has more copied, up to a small share of it.
func worthMerging(content block.Content) (count int) {
	var size, crowded int64
	if len(content) > MaxExtents/2 {
		crowded = content.Size() / 32
	}
	for i, extent := range slices.Backward(content) {
		if extent.Size+size > max(extent.Layout.BlockSize, crowded) {
			break
		}
		if pieces := len(content) - i; pieces >= mergeAt && extent.Size <= size {
			count = pieces
		}
		size += extent.Size
	}
	return count
}

// keep starts the new content as the old up to a size: kept stays in place, and the rest is copied into the write.
func (w *Writer) keep(kept block.Content, size int64) {
	w.kept = kept
	for _, a := range w.quotas {
		a.delta.Space -= w.opened.Content.Space() - kept.Space()
	}
	rest := w.files.Open(w.ctx, w.opened.Content, kept.Size(), size-kept.Size())
	defer rest.Close()
	_, w.failed = io.Copy(w, rest)
}

func (w *Writer) Write(p []byte) (n int, err error) {
	w.size += int64(len(p))
	for _, a := range w.quotas {
		w.failed = cmp.Or(w.failed, a.refusal(w.opened.path, usage{Space: w.size * int64(w.target.options.Layout.Replication)}))
	}
	if w.failed == nil {
		n, w.failed = w.blocks.Write(p)
	}
	return n, w.failed
}

// Commit makes the file durable and then visible. It fails if any Write has.
func (w *Writer) Commit() (copies.Shortfall, error) {
	if w.failed != nil {
		return copies.Shortfall{}, w.failed
	}
	extent, shortfall, err := w.blocks.Finish()
	if err != nil {
		return shortfall, err
	}
	var written block.Content
	if extent.Size > 0 {
		written = block.Content{extent}
	}
	retry := false
	return shortfall, w.files.update(w.ctx, func(e *edit) error {
		if err := w.endLease(e, retry); err != nil {
			return err
		}
		if retry = true; written == nil {
			writes.Abandon(e.Txn, w.write())
		}
		dir, found, err := w.files.vacancies(w.ctx, w.target, []string{w.name}, w.writes)
		switch {
		case err != nil:
			return err
		case w.target.options.Append && !sameBytes(found[0].slot, w.opened.slot):
			return errs.Conflict.New("%s: it was moved, deleted or replaced while it was being written", w.opened.path)
		case w.extends() && found[0].refusal == nil:
			return w.extend(e, dir, found[0], written)
		}
		err = e.create(dir, &found[0], w.target.options, written)
		return cmp.Or(err, found[0].refusal)
	})
}

// endLease makes the commit conditional on the lease still being this writer's.
func (w *Writer) endLease(e *edit, retry bool) error {
	lease, err := w.files.config.Ledger.Get(w.ctx, w.lease)
	if id := w.write(); err == nil && string(lease.Value) != string(id[:]) {
		return errs.Unavailable.New("%s: the name was given up while this peer was out of touch", w.opened.path)
	}
	if err == nil && retry {
		err = w.files.config.Writes.CheckOpen(w.ctx, []block.WriteID{w.write()})
	}
	e.Require(w.lease, lease.Version)
	e.Delete(w.lease)
	return err
}

func sameBytes(a, b slot) bool {
	return a.exists() == b.exists() && slices.EqualFunc(a.Content, b.Content, block.Extent.SameBytes)
}

// extend gives a file its new end, and discards what that takes the place of.
func (w *Writer) extend(e *edit, dir trail, file vacancy, written block.Content) error {
	old, count := file.Content, len(w.kept) // as they are now, since their replication may have changed
	changed := file.inode
	changed.Content, changed.Modified = slices.Concat(old[:count], written), w.files.now()
	if len(changed.Content) > MaxExtents {
		return tooManyPieces(file.path)
	}
	if last := count - 1; count > 0 && w.kept[last].Size < old[last].Size {
		changed.Content[last].Size = w.kept[last].Size
		w.files.discard(e.Txn, file.parent, garbage{Inode: inode{Content: old[last:count]}, Keep: uint32(w.kept[last].Size / old[last].Layout.BlockSize)})
	}
	w.files.discard(e.Txn, file.parent, garbage{Inode: inode{Content: old[count:]}})
	if written != nil {
		writes.Commit(e.Txn, w.write())
	}
	changed, err := e.conform(changed)
	if err != nil {
		return err
	}
	e.amend(file.slot, changed)
	return e.charge(dir.slots, file.path, changed.usage().minus(file.usage()))
}

// Close gives the file up unless it has been committed.
func (w *Writer) Close() {
	if w.blocks != nil {
		w.blocks.Close()
	}
	w.files.config.Writes.Close(w.writes...)
}

// Truncate cuts a file down to a size. It copies less than one block.
func (f *Files) Truncate(ctx context.Context, name string, size int64) error {
	if _, err := f.find(ctx, name); err != nil {
		return err
	}
	w, err := f.create(ctx, name, Options{Append: true, Existing: true})
	if err != nil {
		return err
	}
	defer w.Close()
	if length := w.opened.Content.Size(); size < 0 || size > length {
		return errs.Invalid.New("%s: it has %d bytes, and cannot be cut to %d", w.opened.path, length, size)
	}
	w.keep(w.opened.Content.WholeBlocks(size), size)
	_, err = w.Commit()
	return err
}

// Receive commits an upload if it arrives whole and confirm then agrees, since it may outlast the token that it began
// with. It closes the writer.
func (w *Writer) Receive(body io.Reader, confirm func() error) (copies.Shortfall, error) {
	defer w.Close()
	err := copies.Relay(w, body)
	if err == nil {
		err = confirm()
	}
	if err != nil {
		return copies.Shortfall{}, err
	}
	return w.Commit()
}
