// Package ring is the cluster as one peer takes part in it: who is in it, where things belong, and how peers talk
// and agree.
//
// Membership is a record in the ledger, which a peer changes by compare-and-swap. Gossip only says which members
// are alive. A View joins the two.
//
// Call Start, register the other layers' handlers on Node.Transport, then call Enter. At the end call Goodbye if
// the others should be told, and Stop.
package ring
