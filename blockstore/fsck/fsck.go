// Package fsck finds the files whose blocks lack sound copies on the live peers. It changes no file. A damaged copy
// that it meets is marked, and repair then replaces it.
package fsck

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/repair"
	"github.com/starling/starling/blockstore/writes"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/routine"
)

// Problem is what is wrong with a file.
type Problem string

// The problems, worst first.
const (
	Missing         Problem = "missing" // no live peer has some block
	Damaged         Problem = "damaged" // every live copy of some block fails its checksums
	UnderReplicated Problem = "under-replicated"
)

// Finding is a file with a problem.
type Finding struct {
	Path    string  `json:"path"`
	Problem Problem `json:"problem"`
	// Blocks counts those that have any problem.
	Blocks int `json:"blocks"`
	// Copies is the fewest sound copies that one of them has.
	Copies int `json:"copies"`
	Wanted int `json:"wanted"`
	// DamagedCopies counts the copies of those blocks that fail their checksums.
	DamagedCopies int `json:"damaged_copies"`
}

// Totals count what has been checked.
type Totals struct {
	Files  int   `json:"files"`
	Blocks int   `json:"blocks"`
	Bytes  int64 `json:"bytes"`
	// The rest count files.
	Missing         int `json:"missing"`
	Damaged         int `json:"damaged"`
	UnderReplicated int `json:"under_replicated"`
}

// Progress is new findings, and the totals so far.
type Progress struct {
	Findings []Finding
	Totals   Totals
}

// Checker checks trees.
type Checker struct {
	Files  *files.Files
	Writes *writes.Writes
	Repair *repair.Repairer
}

// A batch ends at whichever of these comes first, so that progress is reported often.
const (
	batchBlocks = 1024
	batchBytes  = 1 << 30
	// secondLook is the wait before a block that looked short is counted again, in case it was being moved.
	secondLook = 100 * time.Millisecond
)

type run struct {
	Checker
	ctx    context.Context
	reread bool
	report func(Progress) error

	blocks []block.Info
	owners []*Finding // of each block's file
	bytes  int64
	walked []*Finding // of the files whose last block is in the batch or before it
	totals Totals
}

// Check reports on every file under a path. With reread every copy is read through, and otherwise the peers' indexes
// are taken at their word.
func (c Checker) Check(ctx context.Context, root string, reread bool, report func(Progress) error) error {
	r := &run{Checker: c, ctx: ctx, reread: reread, report: report}
	info, err := c.Files.Stat(ctx, root)
	if err == nil {
		err = r.walk(path.Clean(root), info)
	}
	if err != nil {
		return err
	}
	return r.flush()
}

func (r *run) walk(name string, info files.Info) error {
	if !info.IsDir {
		return r.add(name, info.Content)
	}
	for child, err := range r.Files.List(r.ctx, name) {
		if kind := errs.KindOf(err); kind == errs.NotFound || kind == errs.NotDirectory {
			return nil // it has been moved or deleted since
		}
		if err == nil {
			err = r.walk(path.Join(name, child.Name), child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) add(name string, content block.Content) error {
	finding := &Finding{Path: name}
	for b := range content.Blocks {
		if len(r.blocks) == batchBlocks || r.bytes >= batchBytes {
			if err := r.flush(); err != nil {
				return err
			}
		}
		r.blocks, r.owners, r.bytes = append(r.blocks, b), append(r.owners, finding), r.bytes+b.Size
	}
	if r.totals.Files++; len(content) > 0 {
		r.walked = append(r.walked, finding)
	}
	return nil
}

func (r *run) flush() error {
	if err := r.judge(); err != nil {
		return err
	}
	r.totals.Blocks, r.totals.Bytes = r.totals.Blocks+len(r.blocks), r.totals.Bytes+r.bytes
	var findings []Finding
	for _, finding := range r.walked {
		switch finding.Problem {
		case Missing:
			r.totals.Missing++
		case Damaged:
			r.totals.Damaged++
		case UnderReplicated:
			r.totals.UnderReplicated++
		default:
			continue
		}
		findings = append(findings, *finding)
	}
	r.blocks, r.owners, r.bytes, r.walked = nil, nil, 0, nil
	return r.report(Progress{findings, r.totals})
}

func (r *run) judge() error {
	counts, err := r.Repair.Count(r.ctx, r.blocks, r.reread)
	if err != nil || !slices.ContainsFunc(counts, repair.Count.Short) {
		return err
	}
	routine.Wait(r.ctx, secondLook, nil)
	again, err := r.Repair.Count(r.ctx, r.blocks, false)
	if err != nil {
		return err
	}
	ids := make([]block.WriteID, len(r.blocks))
	for i, b := range r.blocks {
		ids[i] = b.ID.Write
	}
	needed, err := r.Writes.Needed(r.ctx, ids) // a file may have been deleted since it was listed
	for i := range needed {
		// Damage is reported even if repair has been quick.
		if needed[i] && counts[i].Short() && (again[i].Short() || counts[i].Damaged > 0) {
			r.owners[i].note(counts[i])
		}
	}
	return err
}

func (f *Finding) note(count repair.Count) {
	if f.Blocks == 0 || count.Sound < f.Copies {
		f.Copies, f.Wanted = count.Sound, count.Wanted
	}
	f.Blocks++
	f.DamagedCopies += count.Damaged
	switch {
	case count.Sound+count.Damaged == 0:
		f.Problem = Missing
	case count.Sound == 0 && f.Problem != Missing:
		f.Problem = Damaged
	case f.Problem == "":
		f.Problem = UnderReplicated
	}
}
