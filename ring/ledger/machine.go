package ledger

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/wire"
)

const (
	// memory is for how many entries a shard remembers an outcome: over ten seconds of a very busy shard. Replicas
	// must agree on it, so it is part of the stored format.
	memory = 1 << 16
	// Outcomes are pruned at every pruneEvery-th entry, faster than they can pile up.
	pruneEvery = 1024
	pruneBatch = 2 * pruneEvery
	// maxLockBytes keeps a shard's locks, which are one value, within what one command may write.
	maxLockBytes = MaxTxnBytes + 64<<10
)

type txnID [16]byte

// ticket is a transaction's identity on one shard.
type ticket struct {
	_     struct{} `cbor:",toarray"`
	ID    txnID
	Shard Shard
	Since uint64 // an index that the shard had reached before the transaction began
}

func (t ticket) outcomeKey() []byte  { return append(outcomesSince(t.Since), t.ID[:]...) }
func (t ticket) decisionKey() []byte { return append([]byte{prefixDecision}, t.ID[:]...) }

func outcomesSince(index uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{prefixOutcome}, index)
}

type operation uint8

const (
	opCommit   operation = iota // on the home shard: check, write and decide
	opPrepare                   // on another shard: check and lock
	opDecide                    // on the home shard: abort unless already decided
	opComplete                  // on another shard: write and unlock
	opRelease                   // on another shard: unlock
	opForget                    // on the home shard: drop decisions that every other shard has acted on
)

type command struct {
	Op     operation `cbor:"1,keyasint"`
	Ticket ticket    `cbor:"2,keyasint"`
	Txn    Txn       `cbor:"3,keyasint,omitempty"`
	Home   *ticket   `cbor:"4,keyasint,omitempty"` // for opPrepare
	Others []ticket  `cbor:"5,keyasint,omitempty"` // for opCommit, the other shards; for opForget, the decisions
}

type verdict uint8

const (
	committed verdict = iota + 1
	failed            // a condition did not hold
	aborted           // by someone who met its locks
	prepared
	blocked // by result.Blocker; nothing was done
	expired // the ticket is too old for the shard to know; nothing was done, or ever will be
)

type result struct {
	Verdict verdict `cbor:"1,keyasint"`
	Blocker *claim  `cbor:"2,keyasint,omitempty"`
}

// claim is what it takes to finish someone else's transaction on one shard.
type claim struct{ Ticket, Home ticket }

// lock is a prepared transaction.
type lock struct {
	Claim claim
	Txn   Txn
}

// decision is kept by a home shard until all the other shards have completed, however long that takes.
type decision struct {
	Ticket ticket
	Others []ticket
}

func loadLocks(state kv.Reader) ([]lock, error) {
	locks, _, err := kv.Load[[]lock](state, []byte{prefixLocks})
	return locks, err
}

// blocker returns a lock that txn would disturb: one of the two writes a key that the other uses.
func blocker(locks []lock, txn Txn) *claim {
	if len(locks) == 0 {
		return nil
	}
	written := map[Key]bool{}
	for _, c := range txn.Conditions {
		written[c.Key] = false
	}
	for _, w := range txn.Writes {
		if !w.Loose {
			written[w.Key] = true
		}
	}
	for _, held := range locks {
		if slices.ContainsFunc(held.Txn.Conditions, func(c condition) bool { return written[c.Key] }) ||
			slices.ContainsFunc(held.Txn.Writes, func(w write) bool { _, used := written[w.Key]; return used && !w.Loose }) {
			return &held.Claim
		}
	}
	return nil
}

// machine applies one command to a shard. It keeps the first failure of the state, which is fatal anyway.
type machine struct {
	state consensus.State
	index uint64
	locks []lock
	err   error
}

func apply(state consensus.State, index uint64, data []byte) ([]byte, error) {
	c, err := wire.Decode[command](data)
	if err != nil {
		return nil, err
	}
	if c.Op > opForget || c.Op == opPrepare && c.Home == nil {
		return nil, errs.Corrupt.New("the ledger's command %d, of operation %d, is malformed", index, c.Op)
	}
	m := &machine{state: state, index: index}
	m.locks, m.err = loadLocks(state)
	outcome := m.execute(c)
	if index%pruneEvery == 0 && index > memory {
		m.prune()
	}
	return wire.Encode(outcome), m.err
}

func (m *machine) execute(c command) result {
	switch c.Op {
	case opComplete, opRelease:
		return m.unlock(c.Ticket, c.Op == opComplete)
	case opForget:
		for _, t := range c.Others {
			m.check(m.state.Delete(t.decisionKey()))
		}
		return result{Verdict: committed}
	}
	if earlier := m.recall(c.Ticket); earlier != 0 {
		return result{Verdict: earlier}
	}
	if c.Op == opDecide {
		return m.conclude(c.Ticket, aborted)
	}
	if claim := blocker(m.locks, c.Txn); claim != nil {
		return result{Verdict: blocked, Blocker: claim}
	}
	for _, condition := range c.Txn.Conditions {
		if !condition.heldBy(loadedEntry("", m.get(condition.Key.stored())).Version) {
			return m.conclude(c.Ticket, failed)
		}
	}
	if c.Op == opPrepare {
		return m.lock(lock{Claim: claim{Ticket: c.Ticket, Home: *c.Home}, Txn: c.Txn})
	}
	if len(c.Others) > 0 {
		m.check(m.state.Set(c.Ticket.decisionKey(), wire.Encode(decision{c.Ticket, c.Others})))
	}
	m.write(c.Txn)
	return m.conclude(c.Ticket, committed)
}

// recall returns what the shard has already said of a transaction, or zero.
func (m *machine) recall(t ticket) verdict {
	if slices.ContainsFunc(m.locks, func(l lock) bool { return l.Claim.Ticket == t }) {
		return prepared
	}
	if stored := m.get(t.outcomeKey()); stored != nil {
		return verdict(stored[0])
	}
	if t.Since+memory >= m.index {
		return 0
	}
	if m.get(t.decisionKey()) != nil {
		return committed
	}
	return expired
}

func (m *machine) conclude(t ticket, v verdict) result {
	if t.Since+memory >= m.index {
		m.check(m.state.Set(t.outcomeKey(), []byte{byte(v)}))
	}
	return result{Verdict: v}
}

func (m *machine) lock(l lock) result {
	encoded := wire.Encode(append(m.locks, l))
	if len(encoded) > maxLockBytes && len(m.locks) > 0 {
		return result{Verdict: blocked, Blocker: &m.locks[0].Claim}
	}
	m.check(m.state.Set([]byte{prefixLocks}, encoded))
	return result{Verdict: prepared}
}

func (m *machine) unlock(t ticket, complete bool) result {
	i := slices.IndexFunc(m.locks, func(l lock) bool { return l.Claim.Ticket == t })
	if i < 0 {
		if earlier := m.recall(t); earlier != 0 {
			return result{Verdict: earlier}
		}
		return m.conclude(t, aborted) // so that a prepare which is still on its way takes no lock
	}
	txn := m.locks[i].Txn
	if m.locks = slices.Delete(m.locks, i, i+1); len(m.locks) == 0 {
		m.check(m.state.Delete([]byte{prefixLocks}))
	} else {
		m.check(m.state.Set([]byte{prefixLocks}, wire.Encode(m.locks)))
	}
	if !complete {
		return m.conclude(t, aborted)
	}
	m.write(txn)
	return m.conclude(t, committed)
}

func (m *machine) write(txn Txn) {
	for _, w := range txn.Writes {
		if w.Delete {
			m.check(m.state.Delete(w.Key.stored()))
		} else {
			m.check(m.state.Set(w.Key.stored(), storedValue(Version(m.index), w.Value)))
		}
	}
}

// prune deletes outcomes whose tickets have expired. It keeps its place, so as not to scan its own tombstones.
func (m *machine) prune() {
	var old [][]byte
	horizon := outcomesSince(m.index - memory)
	m.check(m.state.Scan([]byte{prefixOutcome}, m.get([]byte{prefixPruned}), func(key, _ []byte) bool {
		if bytes.Compare(key, horizon) >= 0 {
			return false
		}
		old = append(old, bytes.Clone(key))
		return len(old) < pruneBatch
	}))
	for _, key := range old {
		m.check(m.state.Delete(key))
	}
	if len(old) > 0 {
		m.check(m.state.Set([]byte{prefixPruned}, old[len(old)-1]))
	}
}

func (m *machine) get(key []byte) []byte {
	value, err := m.state.Get(key)
	m.check(err)
	return value
}

func (m *machine) check(err error) {
	if m.err == nil {
		m.err = err
	}
}
