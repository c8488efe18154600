// Package consensus runs a peer's Raft replicas: at most one for each group, all on one goroutine, one database
// and one message stream to each other peer.
//
// It promises that a command which Propose has returned for is durable on a majority of its group, and that Read
// sees every such command. What a command means is up to Config.Apply.
//
// The first peer calls Found once. Every peer calls Start. From then on the leader of each group moves it towards
// Config.Candidates, and replicas appear on and vanish from peers by themselves.
//
// On disk, a replica is a record, a log and a state. The record names a generation, under which log and state are
// kept. It is written in the same transaction as whatever it describes, so a crash leaves a consistent replica,
// and a snapshot, which is received into a new generation, takes effect at once or not at all.
package consensus
