package fsck

import (
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/repair"
	"github.com/starling/starling/ring"
)

// Detail says what a check lists beside its findings.
type Detail uint8

// The levels of detail.
const (
	NoDetail    Detail = iota
	ShortBlocks        // the files that have a problem, each with the blocks that have one
	Everything         // every directory, and every file with all its blocks
)

func (d Detail) lists(problem Problem) bool {
	return d == Everything || d == ShortBlocks && problem != ""
}

// Entry is a file or a directory, in the order of the walk.
type Entry struct {
	Path        string
	IsDir       bool
	Size        int64
	Replication int
	Blocks      []Block
}

// Block is the state of a block.
type Block struct {
	block.Info
	repair.Count
	// Problem is empty if it has none.
	Problem Problem
}

func problemOf(count repair.Count) Problem {
	switch {
	case count.Sound+count.Damaged == 0:
		return Missing
	case count.Sound == 0:
		return Damaged
	}
	return UnderReplicated
}

// Census counts blocks, and their copies.
type Census struct {
	Missing         int `json:"missing"`
	Damaged         int `json:"damaged"`
	UnderReplicated int `json:"under_replicated"`
	OverReplicated  int `json:"over_replicated"`
	// LostOnlyCopy counts the missing and damaged blocks whose replication is 1.
	LostOnlyCopy int `json:"lost_only_copy"`
	// LastCopy counts the under-replicated blocks that are down to one.
	LastCopy        int `json:"last_copy"`
	WithDamagedCopy int `json:"with_damaged_copy"`
	// InOneZone counts the blocks whose several copies share a zone although the live peers do not.
	InOneZone int `json:"in_one_zone"`

	SoundCopies  int `json:"sound_copies"`
	WantedCopies int `json:"wanted_copies"`
	// LackingCopies is what the under-replicated blocks are short of.
	LackingCopies int `json:"lacking_copies"`
}

func (c *Census) add(b Block, zones int) {
	count := func(counter *int, holds bool) {
		if holds {
			*counter++
		}
	}
	count(&c.Missing, b.Problem == Missing)
	count(&c.Damaged, b.Problem == Damaged)
	count(&c.UnderReplicated, b.Problem == UnderReplicated)
	count(&c.OverReplicated, b.Sound > b.Wanted)
	count(&c.LostOnlyCopy, b.Problem != "" && b.Replication == 1)
	count(&c.LastCopy, b.Problem != "" && b.Sound == 1)
	count(&c.WithDamagedCopy, b.Damaged > 0)
	count(&c.InOneZone, zones > 1 && b.Sound > 1 && countZones(b.Holders) == 1)
	c.SoundCopies, c.WantedCopies = c.SoundCopies+b.Sound, c.WantedCopies+b.Wanted
	if b.Problem == UnderReplicated {
		c.LackingCopies += b.Wanted - b.Sound
	}
}

func countZones(peers []ring.Member) (zones int) {
	for i, peer := range peers {
		if !slices.ContainsFunc(peers[:i], func(other ring.Member) bool { return other.Zone == peer.Zone }) {
			zones++
		}
	}
	return zones
}

// Setting is the cluster that a check ran in.
type Setting struct {
	// Peers counts the live ones, and Zones theirs.
	Peers int `json:"peers"`
	Zones int `json:"zones"`
	// Replication is what a new file gets by default.
	Replication int `json:"replication"`
}
