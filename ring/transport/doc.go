// Package transport carries calls and streams between peers, and from clients to peers.
//
// A connection is TCP, secured by libp2p's TLS and multiplexed by its yamux. Before any call each side proves that
// it holds the cluster's secret, or the client's token. A node keeps two connections to each node that it calls: one
// for small calls, and one for bulk data, so that a heartbeat never queues behind a block. A libp2p host would keep
// only one, which is why the package uses the parts without the host. It also means there is no discovery, relay or
// dial back-off.
//
// To serve: make a Node, register handlers with each method's Handle, then call Serve. To call: pass Node.To or
// Node.At to a method. An error of kind errs.Unavailable from the transport means that the request was not sent;
// errs.Unknown means that it may have been handled.
package transport
