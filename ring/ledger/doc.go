// Package ledger is the cluster's transactional key-value store. It has no master: it is cut into shards, each a
// Raft group on peers that the ring picks, and any peer can use all of them.
//
// Reads of one shard and all transactions are linearizable. A peer that cannot reach a shard's majority fails with
// errs.Unavailable rather than answer from old state.
//
// A transaction within one shard is one Raft entry. One that spans shards visits them in ascending order, which
// rules out deadlock. On all but the last it checks its conditions and locks its keys. The last shard is its home:
// one entry there checks, writes and records the decision. Whoever meets a lock that lingers asks the home shard,
// which aborts the transaction unless it is decided, and then finishes the job.
//
// Each shard remembers what became of recent transactions, so that a command which is sent twice acts once.
// "Recent" is counted in log entries, never in time: a command says which index its sender had seen, and is
// refused once the shard is too far beyond it.
package ledger
