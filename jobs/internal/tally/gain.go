package tally

const (
	// A table pays for its memory and its cache misses if it already has one key in leastHits.
	leastHits = 8
	// mostPassed bounds the keys passed over, as a multiple of all those before, in case the input changes its ways.
	mostPassed = 32
)

// gain judges whether a full table is worth making room in. It goes only by the keys, and not by how much input is
// left, so that a map which runs again spills the same runs.
type gain struct {
	// Since room was last made, when the table had held keys, counted more have gone into it and passed have gone by.
	held, counted, passed int
	earlier               int // keys before that
}

// passes reports whether some keys should go by a full table that holds others.
//
// The share of hits tells how many different keys there are. A table gains little until it has seen about that many,
// so it is tried again only if the input goes on for so long.
func (g *gain) passes(keys, holds int) bool {
	hits := g.counted - (holds - g.held)
	if hits*leastHits >= g.counted {
		return false
	}
	different := (g.held + holds) / 2 * g.counted / (hits + 1)
	if g.passed >= min(different, mostPassed*(g.earlier+g.counted)) {
		return false
	}
	g.passed += keys
	return true
}

func (g *gain) restart(holds int) { *g = gain{held: holds, earlier: g.earlier + g.counted + g.passed} }
