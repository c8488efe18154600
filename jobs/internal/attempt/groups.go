package attempt

import (
	"bytes"
	"slices"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/guard"
)

// records is a sorted series of records, each valid until the next.
type records interface {
	Next() (key, value []byte, ok bool)
}

// groups presents records as the jobs.Values of one key after another.
type groups struct {
	records records
	same    func(a, b []byte) bool
	first   []byte // a copy of the group's first key

	key, value []byte
	exists     bool // whether key and value are a record
	unread     bool // whether that record starts the group and has not been returned
	ended      bool // whether it lies beyond the group

	// read counts the records of the groups so far. The largest of them has most.
	read, most int64
	largest    []byte
}

func newGroups(records records, compare func(a, b []byte) int, same func(a, b []byte) bool) *groups {
	switch {
	case same != nil:
		same = byNeighbours(same)
	case compare != nil:
		same = func(a, b []byte) bool { return compare(a, b) == 0 }
	default:
		same = bytes.Equal
	}
	return &groups{records: records, same: same}
}

// byNeighbours is given each key in turn with the first of its group, and asks same about it and the key before. A
// job's own rule need not be transitive: it may join the events that are less than a minute apart.
func byNeighbours(same func(a, b []byte) bool) func(first, key []byte) bool {
	var previous []byte
	begun := false
	return func(first, key []byte) bool {
		if !begun {
			previous, begun = bytes.Clone(first), true
		}
		together := same(previous, key)
		previous = append(previous[:0], key...)
		return together
	}
}

func (g *groups) Key() []byte   { return slices.Clip(g.key) }
func (g *groups) Value() []byte { return slices.Clip(g.value) }

func (g *groups) Next() bool {
	if g.unread {
		g.unread = false
		return true
	}
	if !g.ended {
		g.read++
		g.key, g.value, g.exists = g.records.Next()
		g.ended = !g.exists || !g.same(g.first, g.key)
	}
	return !g.ended
}

func (g *groups) feed(reducer jobs.Reducer) error {
	for g.key, g.value, g.exists = g.records.Next(); g.exists; {
		g.first, g.unread, g.ended = append(g.first[:0], g.key...), true, false
		before := g.read
		if err := reducer.Reduce(g.first, g); err != nil {
			return err
		}
		for !g.ended {
			g.Next()
		}
		if size := g.read - before; size > g.most {
			g.most, g.largest = size, append(g.largest[:0], g.first...)
		}
	}
	return nil
}

// reduce runs a reducer or a combiner over groups.
func (a *attempt) reduce(create func(jobs.Task) (jobs.Reducer, error), to jobs.Task, groups *groups) error {
	reducer, err := create(to)
	if err != nil {
		return err
	}
	return guard.Drive(a.ctx, a.fail, func() error { return groups.feed(reducer) }, reducer.Finish)
}
