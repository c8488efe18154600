package files

import (
	"context"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring/errs"
)

// SmallFile is a whole file of up to MaxSmallFile bytes.
type SmallFile struct {
	Name string
	Data []byte
}

// Limits of CreateBatch. The count keeps a batch of the longest names within one ledger transaction.
const (
	MaxSmallFile  = block.ChunkSize
	MaxBatchFiles = shelf.MaxBatchBlocks
	MaxBatchBytes = shelf.MaxBatchBytes
)

// CreateBatch makes small files in one directory for about the cost of one. It returns, for each, nil or the reason
// that it was left out. If it fails as a whole, with any error but errs.Unknown, it has made none.
func (f *Files) CreateBatch(ctx context.Context, dir string, batch []SmallFile, options Options) ([]error, copies.Shortfall, error) {
	names, total, largest := make([]string, len(batch)), 0, 0
	for i, file := range batch {
		names[i], total, largest = file.Name, total+len(file.Data), max(largest, len(file.Data))
	}
	if len(batch) == 0 || len(batch) > MaxBatchFiles || total > MaxBatchBytes || largest > MaxSmallFile {
		return nil, copies.Shortfall{}, errs.Invalid.New("a batch of %d files and %d bytes is outside the limits", len(batch), total)
	}
	t := f.target(dir, options)
	slots, refusals, err := f.vacancies(ctx, t, names)
	if err != nil {
		return nil, copies.Shortfall{}, err
	}
	var accepted []int
	var files []SmallFile
	for i, refusal := range refusals {
		if refusal == nil {
			accepted, files = append(accepted, i), append(files, batch[i])
		}
	}
	late, shortfall, err := f.storeBatch(ctx, t, slots[0].parent, files)
	for n, refusal := range late {
		refusals[accepted[n]] = refusal
	}
	return refusals, shortfall, err
}

func (f *Files) storeBatch(ctx context.Context, t target, dir DirID, batch []SmallFile) ([]error, copies.Shortfall, error) {
	names, contents := make([]string, len(batch)), make([]block.Content, len(batch))
	var filled []int
	for i, file := range batch {
		if names[i] = file.Name; len(file.Data) > 0 {
			filled = append(filled, i)
		}
	}
	ids, err := f.config.Writes.Open(ctx, uint64(dir), len(filled))
	defer f.config.Writes.Close(ids...)
	if err != nil {
		return nil, copies.Shortfall{}, err
	}
	blocks := make([]shelf.Small, len(filled))
	for n, i := range filled {
		blocks[n] = copies.SmallBlock(ids[n], batch[i].Data, t.options.Layout.Replication)
		contents[i] = block.Content{{Write: ids[n], Size: blocks[n].Info.Size, Layout: t.options.Layout}}
	}
	shortfall, err := f.config.Copies.PutSmall(ctx, blocks)
	if err != nil {
		return nil, shortfall, err
	}
	refusals, err := f.commit(ctx, t, names, contents)
	return refusals, shortfall, err
}
