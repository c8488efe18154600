// Package fsck finds the files whose blocks lack sound copies on the live peers. It changes no file. A damaged copy
// that it meets is marked, and repair then replaces it.
package fsck

import (
	"context"
	"slices"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/repair"
	"github.com/starling/starling/blockstore/writes"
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
	Dirs   int   `json:"dirs"`
	Files  int   `json:"files"`
	Blocks int   `json:"blocks"`
	Bytes  int64 `json:"bytes"`
	// These three count files.
	Missing         int `json:"missing"`
	Damaged         int `json:"damaged"`
	UnderReplicated int `json:"under_replicated"`

	Census  Census  `json:"census"`
	Setting Setting `json:"setting"`
}

// Progress is new findings and entries, and the totals so far.
type Progress struct {
	Findings []Finding
	Entries  []Entry
	Totals   Totals
}

// Checker checks trees.
type Checker struct {
	Files  *files.Files
	Writes *writes.Writes
	Repair *repair.Repairer
	Detail Detail
}

// A batch ends at whichever of these comes first, so that progress is reported often.
const (
	batchBlocks  = 1024
	batchEntries = 1024
	batchBytes   = 1 << 30
	// secondLook is the wait before a block that looked short is counted again, in case it was being moved.
	secondLook = 100 * time.Millisecond
)

// subject is a file or a directory, and what has been found of it so far.
type subject struct {
	entry   Entry
	finding Finding
}

type run struct {
	Checker
	ctx    context.Context
	reread bool
	report func(Progress) error

	blocks []block.Info
	owners []*subject // of each block's file
	bytes  int64
	walked []*subject // those whose last block is in the batch or before it
	totals Totals
}

// Check reports on every file under a path. With reread every copy is read through, and otherwise the peers' indexes
// are taken at their word.
func (c Checker) Check(ctx context.Context, root string, reread bool, report func(Progress) error) error {
	r := &run{Checker: c, ctx: ctx, reread: reread, report: report}
	live := c.Repair.Node.View().LiveMembers()
	r.totals.Setting = Setting{Peers: len(live), Zones: countZones(live), Replication: c.Files.DefaultLayout().Replication}
	if err := c.Files.Walk(ctx, root, r.add); err != nil {
		return err
	}
	return r.flush()
}

func (r *run) add(name string, info files.Info) error {
	s := &subject{Entry{Path: name, IsDir: info.IsDir, Size: info.Content.Size(), Replication: info.Layout.Replication}, Finding{Path: name}}
	for b := range info.Content.Blocks {
		if len(r.blocks) == batchBlocks || r.bytes >= batchBytes {
			if err := r.flush(); err != nil {
				return err
			}
		}
		r.blocks, r.owners, r.bytes = append(r.blocks, b), append(r.owners, s), r.bytes+b.Size
	}
	if info.IsDir {
		r.totals.Dirs++
	} else {
		r.totals.Files++
	}
	if r.walked = append(r.walked, s); len(r.walked) == batchEntries {
		return r.flush()
	}
	return nil
}

func (r *run) flush() error {
	judged, err := r.judge()
	if err != nil {
		return err
	}
	for i, b := range judged {
		r.totals.Census.add(b, r.totals.Setting.Zones)
		if b.Problem != "" {
			r.owners[i].finding.note(b)
		}
		if entry := &r.owners[i].entry; r.Detail.lists(b.Problem) {
			entry.Blocks = append(entry.Blocks, b)
		}
	}
	r.totals.Blocks, r.totals.Bytes = r.totals.Blocks+len(r.blocks), r.totals.Bytes+r.bytes
	var progress Progress
	for _, s := range r.walked {
		if r.Detail.lists(s.finding.Problem) {
			progress.Entries = append(progress.Entries, s.entry)
		}
		switch s.finding.Problem {
		case Missing:
			r.totals.Missing++
		case Damaged:
			r.totals.Damaged++
		case UnderReplicated:
			r.totals.UnderReplicated++
		default:
			continue
		}
		progress.Findings = append(progress.Findings, s.finding)
	}
	r.blocks, r.owners, r.bytes, r.walked = nil, nil, 0, nil
	progress.Totals = r.totals
	return r.report(progress)
}

func (r *run) judge() ([]Block, error) {
	counts, err := r.Repair.Count(r.ctx, r.blocks, r.reread)
	judged := make([]Block, len(counts))
	for i, count := range counts {
		judged[i] = Block{Info: r.blocks[i], Count: count}
	}
	if err != nil || !slices.ContainsFunc(counts, repair.Count.Short) {
		return judged, err
	}
	routine.Wait(r.ctx, secondLook, nil)
	again, err := r.Repair.Count(r.ctx, r.blocks, false)
	if err != nil {
		return nil, err
	}
	ids := make([]block.WriteID, len(r.blocks))
	for i, b := range r.blocks {
		ids[i] = b.ID.Write
	}
	needed, err := r.Writes.Needed(r.ctx, ids) // a file may have been deleted since it was listed
	for i := range needed {
		// Damage is reported even if repair has been quick.
		if needed[i] && counts[i].Short() && (again[i].Short() || counts[i].Damaged > 0) {
			judged[i].Problem = problemOf(counts[i])
		}
	}
	return judged, err
}

func (f *Finding) note(b Block) {
	if f.Blocks == 0 || b.Sound < f.Copies {
		f.Copies, f.Wanted = b.Sound, b.Wanted
	}
	f.Blocks++
	f.DamagedCopies += b.Damaged
	if f.Problem != Missing && (f.Problem == "" || b.Problem != UnderReplicated) {
		f.Problem = b.Problem
	}
}
