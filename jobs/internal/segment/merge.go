package segment

import (
	"bytes"
	"math"
)

// exhausted is the prefix of a reader that has ended. No key has it, as its last byte is not a length.
const exhausted Prefix = math.MaxUint64

// Merger yields the records of several segments in order. It is a tree of losers: each inner node holds the reader
// that lost the match there, so replacing the winner takes one match at each level.
type Merger struct {
	readers []*Reader
	compare func(a, b []byte) int
	tree    []contender // the winner, then the inner nodes
	started bool
}

type contender struct {
	prefix Prefix
	reader int
}

// Merge merges readers that are sorted by compare, or as bytes if it is nil.
func Merge(readers []*Reader, compare func(a, b []byte) int) *Merger {
	return &Merger{readers: readers, compare: compare, tree: make([]contender, len(readers))}
}

// Next returns the next record, which is valid until the call after.
func (m *Merger) Next() (key, value []byte, ok bool) {
	switch {
	case len(m.readers) == 0:
		return nil, nil, false
	case !m.started:
		m.tree[0], m.started = m.build(1), true
	case m.tree[0].prefix != exhausted:
		m.replay(m.advance(m.tree[0].reader))
	}
	reader := m.readers[m.tree[0].reader]
	return reader.key, reader.value, m.tree[0].prefix != exhausted
}

func (m *Merger) advance(index int) contender {
	reader := m.readers[index]
	switch {
	case !reader.next():
		return contender{exhausted, index}
	case m.compare != nil: // Prefixes say nothing about this order, so all tie.
		return contender{0, index}
	}
	return contender{PrefixOf(reader.key), index}
}

// build plays the matches below a node and returns their winner.
func (m *Merger) build(node int) contender {
	if node >= len(m.readers) {
		return m.advance(node - len(m.readers))
	}
	winner, loser := m.build(2*node), m.build(2*node+1)
	if loser.prefix < winner.prefix || loser.prefix == winner.prefix && m.winsTie(loser, winner) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

func (m *Merger) replay(winner contender) {
	tree := m.tree
	for node := (winner.reader + len(tree)) >> 1; node > 0; node >>= 1 {
		other := tree[node]
		// The swap is done with a mask, because a branch here would be mispredicted half of the time.
		var swap int
		if other.prefix < winner.prefix {
			swap = -1
		}
		if other.prefix == winner.prefix && m.winsTie(other, winner) {
			swap = -1
		}
		prefixes, readers := (other.prefix^winner.prefix)&Prefix(swap), (other.reader^winner.reader)&swap
		tree[node] = contender{other.prefix ^ prefixes, other.reader ^ readers}
		winner = contender{winner.prefix ^ prefixes, winner.reader ^ readers}
	}
	tree[0] = winner
}

// winsTie reports whether a comes before b, which has the same prefix.
func (m *Merger) winsTie(a, b contender) bool {
	first, second := m.readers[a.reader].key, m.readers[b.reader].key
	switch {
	case a.prefix == exhausted:
		return false
	case m.compare != nil:
		return m.compare(first, second) < 0
	}
	return !a.prefix.Whole() && bytes.Compare(first, second) < 0
}
