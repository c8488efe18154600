package files

import (
	"context"
	"errors"
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// SmallFile is a whole file of up to MaxSmallFile bytes.
type SmallFile struct {
	Name string
	Data []byte
	// Attributes, if set, take the place of those in the options.
	Attributes Attributes `cbor:",omitzero"`
}

// Limits of CreateBatch. The count keeps a batch of new files with the longest names within one ledger transaction.
const (
	MaxSmallFile  = block.ChunkSize
	MaxBatchFiles = shelf.MaxBatchBlocks
	MaxBatchBytes = shelf.MaxBatchBytes
)

// CreateBatch makes small files in one directory for about the cost of one. It returns, for each, nil or the reason
// that it was left out, or errs.Unknown. If it fails as a whole, with any error but errs.Unknown, it has made none.
func (f *Files) CreateBatch(ctx context.Context, dir string, batch []SmallFile, options Options) ([]error, copies.Shortfall, error) {
	names, total, largest := make([]string, len(batch)), 0, 0
	for i, file := range batch {
		names[i], total, largest = file.Name, total+len(file.Data), max(largest, len(file.Data))
	}
	if len(batch) == 0 || len(batch) > MaxBatchFiles || total > MaxBatchBytes || largest > MaxSmallFile {
		return nil, copies.Shortfall{}, errs.Invalid.New("a batch of %d files and %d bytes is outside the limits", len(batch), total)
	}
	if options.Append {
		return nil, copies.Shortfall{}, errs.Invalid.New("a batch cannot append")
	}
	t := f.target(dir, options)
	in, found, err := f.vacancies(ctx, t, names, nil)
	if err != nil {
		return nil, copies.Shortfall{}, err
	}
	refusals := make([]error, len(batch))
	var accepted []int
	var files []SmallFile
	for i, v := range found {
		if refusals[i] = v.refusal; v.refusal == nil {
			accepted, files = append(accepted, i), append(files, batch[i])
		}
	}
	late, shortfall, err := f.storeBatch(ctx, t, in.last().Dir, files)
	for n, v := range late {
		refusals[accepted[n]] = v.refusal
	}
	return refusals, shortfall, err
}

func (f *Files) storeBatch(ctx context.Context, t target, dir DirID, batch []SmallFile) ([]vacancy, copies.Shortfall, error) {
	var filled []int
	for i, file := range batch {
		if len(file.Data) > 0 {
			filled = append(filled, i)
		}
	}
	var opening ledger.Txn
	ids := f.config.Writes.Open(&opening, uint64(dir), len(filled))
	defer f.config.Writes.Close(ids...)
	if err := f.config.Ledger.Commit(ctx, opening); err != nil {
		return nil, copies.Shortfall{}, unseen(err)
	}
	blocks, contents := make([]shelf.Small, len(filled)), make([]block.Content, len(batch))
	for n, i := range filled {
		blocks[n] = copies.SmallBlock(ids[n], batch[i].Data, t.options.Layout.Replication)
		contents[i] = block.Content{{Write: ids[n], Size: blocks[n].Info.Size, Layout: t.options.Layout}}
	}
	shortfall, err := f.config.Copies.PutSmall(ctx, blocks)
	if err != nil {
		return nil, shortfall, err
	}
	found, err := f.commitBatch(ctx, t, batch, contents)
	return found, shortfall, err
}

// maxBatchTxn leaves room for the meters above the directory.
const maxBatchTxn = ledger.MaxTxnBytes * 7 / 8

var errTooLarge = errors.New("the files do not fit in one transaction")

// commitBatch links files whose blocks are stored. That takes several transactions if what they replace is in many pieces.
func (f *Files) commitBatch(ctx context.Context, t target, batch []SmallFile, contents []block.Content) ([]vacancy, error) {
	found, err := f.commitAtOnce(ctx, t, batch, contents)
	if !errors.Is(err, errTooLarge) {
		return found, err
	}
	half := len(batch) / 2
	if found, err = f.commitBatch(ctx, t, batch[:half], contents[:half]); err != nil {
		return nil, err
	}
	rest, err := f.commitBatch(ctx, t, batch[half:], contents[half:])
	if err != nil { // the batch has not failed as a whole
		rest = slices.Repeat([]vacancy{{refusal: err}}, len(batch)-half)
	}
	return append(found, rest...), nil
}

func (f *Files) commitAtOnce(ctx context.Context, t target, batch []SmallFile, contents []block.Content) (found []vacancy, err error) {
	names := make([]string, len(batch))
	var ids []block.WriteID
	for i, file := range batch {
		if names[i] = file.Name; contents[i] != nil {
			ids = append(ids, contents[i][0].Write)
		}
	}
	err = f.update(ctx, func(e *edit) (err error) {
		if found != nil { // a retry
			if err := f.config.Writes.CheckOpen(ctx, ids); err != nil {
				return err
			}
		}
		var dir trail
		dir, found, err = f.vacancies(ctx, t, names, nil)
		for i := 0; i < len(found) && err == nil; i++ {
			options := t.options
			if batch[i].Attributes != (Attributes{}) {
				options.Attributes = batch[i].Attributes
			}
			err = e.create(dir, &found[i], options, contents[i])
		}
		if err == nil && len(batch) > 1 && len(wire.Encode(e.Txn)) > maxBatchTxn {
			return errTooLarge
		}
		return err
	})
	return found, err
}
