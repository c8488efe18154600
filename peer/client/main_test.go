package client_test

import (
	"context"
	"log/slog"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/peer"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/client/connect"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/datadir"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/transport"
)

// TestMain runs a cluster of one, and points the environment at it for the tests and the examples.
func TestMain(m *testing.M) {
	data, err := os.MkdirTemp("", "client")
	check(err)
	log := slog.New(slog.DiscardHandler)
	dir, err := datadir.Open(data, log)
	check(err)
	settings := config.Defaults()
	settings.Listen = netip.MustParseAddrPort("127.0.0.1:0")
	settings.Advertise, err = settings.Reachable(nil)
	check(err)
	p, err := peer.Start(context.Background(), peer.Config{Settings: settings, Secret: ringtest.Secret, Machine: peer.Machine{
		Network: transport.OS{}, Disk: disk.OS{Root: data}, Store: dir.Store, Clock: time.Now, Log: log,
	}})
	check(err)
	for name, value := range map[string]string{
		"PEER_ADDR": string(p.Node.Address()), "PEER_SECRET": string(ringtest.Secret), "PEER_TOKEN": "", "PEER_CONFIG": "",
	} {
		check(os.Setenv(name, value))
	}
	m.Run()
	check(p.Stop())
	check(dir.Close())
	check(os.RemoveAll(data))
}

// open returns a client, and an empty directory of the test's own.
func open(t *testing.T) (*client.Client, string) {
	cluster, err := connect.FromEnvironment()
	ringtest.Must(t, err)
	t.Cleanup(cluster.Close)
	dir := "/" + t.Name()
	ringtest.Must(t, cluster.MkdirAll(t.Context(), dir))
	t.Cleanup(func() { ringtest.Must(t, cluster.Remove(context.WithoutCancel(t.Context()), dir, true)) })
	return cluster, dir
}
