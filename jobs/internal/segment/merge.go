package segment

// Merger yields the records of several segments in order. It is a tree of losers: each inner node holds the reader
// that lost the match there, so replacing the winner takes one match at each level.
type Merger struct {
	readers []*Reader
	compare func(a, b []byte) int
	tree    []contender // the winner, then the inner nodes
	started bool
}

// contender is a reader's record. The base of its code is the key that last beat it, or else the last winner.
type contender struct {
	code   code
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
	case m.tree[0].code != exhausted:
		// A key that repeats the winner's would win all the same matches.
		if next := m.advance(m.tree[0].reader); next.code != repeated {
			m.replay(next)
		}
	}
	reader := m.readers[m.tree[0].reader]
	return reader.key, reader.value, m.tree[0].code != exhausted
}

func (m *Merger) advance(index int) contender {
	reader := m.readers[index]
	switch {
	case !reader.next():
		return contender{exhausted, index}
	case m.compare != nil:
		return contender{untold, index}
	}
	return contender{codeOf(reader.key, reader.shared), index}
}

// build plays the matches below a node and returns their winner. The first base is the empty key.
func (m *Merger) build(node int) contender {
	if node >= len(m.readers) {
		return m.advance(node - len(m.readers))
	}
	winner, loser := m.build(2*node), m.build(2*node+1)
	if loser.code == winner.code {
		winner, loser = m.breakTie(winner, loser)
	} else if loser.code < winner.code {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

func (m *Merger) replay(winner contender) {
	tree := m.tree
	for node := (winner.reader + len(tree)) >> 1; node > 0; node >>= 1 {
		other := tree[node]
		if other.code == winner.code {
			winner, tree[node] = m.breakTie(winner, other)
			continue
		}
		// The swap is done with a mask, because a branch here would be mispredicted half of the time.
		var swap int
		if other.code < winner.code {
			swap = -1
		}
		codes, readers := (other.code^winner.code)&code(swap), (other.reader^winner.reader)&swap
		tree[node] = contender{other.code ^ codes, other.reader ^ readers}
		winner = contender{winner.code ^ codes, winner.reader ^ readers}
	}
	tree[0] = winner
}

// breakTie looks at the keys of two contenders that have the same code, and gives the loser its new one.
func (m *Merger) breakTie(a, b contender) (winner, loser contender) {
	first, second := m.readers[a.reader].key, m.readers[b.reader].key
	switch {
	case a.code == repeated || a.code == exhausted:
		return a, b
	case m.compare != nil && m.compare(second, first) < 0:
		return b, a
	case m.compare != nil:
		return a, b
	}
	shared := a.code.columnStart()
	shared += Shared(first[shared:], second[shared:])
	if shared == len(first) || shared < len(second) && first[shared] < second[shared] {
		return a, contender{codeOf(second, shared), b.reader}
	}
	return b, contender{codeOf(first, shared), a.reader}
}
