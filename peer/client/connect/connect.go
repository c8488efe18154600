// Package connect finds a cluster as the peer command does. It is apart from package client because it brings in the
// code of a peer's settings, which a program that is told its addresses has no need of.
package connect

import (
	"github.com/spf13/pflag"

	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/datadir"
)

// FromEnvironment returns a client for PEER_ADDR, with PEER_TOKEN or PEER_SECRET, or for what the file in PEER_CONFIG
// says. Whatever those leave out is taken from the peer that is running on this machine.
func FromEnvironment() (*client.Client, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(flags, config.ForClient)
	settings, err := config.Load(flags)
	if err != nil {
		return nil, err
	}
	found, err := datadir.Find(settings)
	if err != nil {
		return nil, err
	}
	return client.New(found)
}
