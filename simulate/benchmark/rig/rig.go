// Package rig gives a test or a benchmark a cluster of peer processes, and runs commands against it as a user would.
package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/process"
)

// Cluster is killed when its test ends. Its methods fail the test on any error.
type Cluster struct {
	// Peers starts with the founder.
	Peers  []*process.Peer
	Client *client.Client

	t      testing.TB
	binary string
}

// Start returns once size peers, each run from binary with the given flags, have joined and settled.
func Start(t testing.TB, binary string, size int, flags ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t, binary: binary}
	for range size {
		p := &process.Peer{Command: []string{binary}, Dir: t.TempDir(), Secret: ringtest.Secret, Flags: flags}
		t.Cleanup(func() {
			if p.Kill(); t.Failed() {
				t.Logf("the log of %s:\n%s", p.Address, p.Log())
			}
		})
		ringtest.Must(t, p.Start(c.addresses()...))
		ringtest.Must(t, p.Ready(t.Context()))
		c.Peers = append(c.Peers, p)
	}
	var err error
	c.Client, err = client.New(client.Config{Addresses: c.addresses(), Secret: ringtest.Secret})
	ringtest.Must(t, err)
	t.Cleanup(c.Client.Close)
	c.Settle()
	return c
}

func (c *Cluster) addresses() (all []identity.Address) {
	for _, p := range c.Peers {
		all = append(all, p.Address)
	}
	return all
}

// Settle waits until every peer is alive, and nothing is left to move or repair.
func (c *Cluster) Settle() {
	c.t.Helper()
	dead := func(p api.PeerStatus) bool { return p.State != api.Alive }
	ringtest.Eventually(c.t, func() error {
		status, err := c.Client.Status(c.t.Context())
		if err == nil && (!status.Settled || len(status.Peers) != len(c.Peers) || slices.ContainsFunc(status.Peers, dead)) {
			err = fmt.Errorf("not settled: %+v", status)
		}
		return err
	})
}

// Env returns the variables that lead a client to the cluster.
func (c *Cluster) Env() []string {
	var addresses []string
	for _, address := range c.addresses() {
		addresses = append(addresses, string(address))
	}
	return []string{"PEER_ADDR=" + strings.Join(addresses, ","), "PEER_SECRET=" + string(ringtest.Secret)}
}

// Run runs "peer args..." with none of the user's own settings, and returns its standard output.
func (c *Cluster) Run(args ...string) []byte {
	c.t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(c.t.Context(), c.binary, args...)
	command.Env, command.Stderr = append(c.Env(), "TMPDIR="+os.TempDir(), "GORACE="+os.Getenv("GORACE")), &stderr
	stdout, err := command.Output()
	if err != nil {
		c.t.Fatalf("peer %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return stdout
}
