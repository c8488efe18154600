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
	flags  []string
	secret identity.Secret
}

// Start returns once size peers, each run from binary with the given flags, have joined and settled.
func Start(t testing.TB, binary string, size int, flags ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t, binary: binary, flags: flags}
	for range size {
		c.Join()
	}
	c.Use(ringtest.Secret)
	c.Settle()
	return c
}

// Use gives Client and later commands a secret. The peers keep the ones that they are started with.
func (c *Cluster) Use(secret identity.Secret) {
	c.t.Helper()
	made, err := client.New(client.Config{Addresses: c.addresses(), Secret: secret})
	ringtest.Must(c.t, err)
	c.t.Cleanup(made.Close)
	c.Client, c.secret = made, secret
}

// NewPeer returns a peer that has not been started, and is killed when the test ends.
func NewPeer(t testing.TB, command []string, flags ...string) *process.Peer {
	p := &process.Peer{Command: command, Dir: t.TempDir(), Secret: ringtest.Secret, Flags: flags}
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("the log of %s:\n%s", p.Address, p.Log())
		}
	})
	return p
}

// Join adds a peer.
func (c *Cluster) Join() *process.Peer {
	c.t.Helper()
	p := NewPeer(c.t, []string{c.binary}, c.flags...)
	ringtest.Must(c.t, p.Start(c.addresses()...))
	ringtest.Must(c.t, p.Ready(c.t.Context()))
	c.Peers = append(c.Peers, p)
	return p
}

func (c *Cluster) addresses() (all []identity.Address) {
	for _, p := range c.Peers {
		all = append(all, p.Address)
	}
	return all
}

// Await returns the cluster's status once the live peers in it are just those that are running, and done accepts it.
func (c *Cluster) Await(done func(api.Status) bool) (status api.Status) {
	c.t.Helper()
	ringtest.Eventually(c.t, func() (err error) {
		if status, err = c.Client.Status(c.t.Context()); err != nil {
			return err
		}
		var alive, running []identity.Address
		for _, p := range status.Peers {
			if p.State != api.Dead {
				alive = append(alive, p.Listen)
			}
		}
		for _, p := range c.Peers {
			if p.Running() {
				running = append(running, p.Address)
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(alive)), slices.Sorted(slices.Values(running))) || !done(status) {
			return fmt.Errorf("with %v running, the status is %#v", running, status)
		}
		return nil
	})
	return status
}

// Settle waits until nothing is left to move or repair.
func (c *Cluster) Settle() api.Status {
	c.t.Helper()
	return c.Await(func(status api.Status) bool { return status.Settled })
}

// Env returns the variables that lead a client to the cluster. They also keep one that meets a path on S3, and has no
// credentials, from asking a cloud's metadata address for some.
func (c *Cluster) Env() []string {
	var addresses []string
	for _, address := range c.addresses() {
		addresses = append(addresses, string(address))
	}
	return []string{"PEER_ADDR=" + strings.Join(addresses, ","), "PEER_SECRET=" + string(c.secret), "AWS_EC2_METADATA_DISABLED=true"}
}

// Try runs "peer args..." with none of the user's own settings.
func (c *Cluster) Try(args ...string) (stdout []byte, stderr string, err error) {
	var complaints bytes.Buffer
	command := exec.CommandContext(c.t.Context(), c.binary, args...)
	command.Env, command.Stderr = append(c.Env(), "TMPDIR="+os.TempDir(), "GORACE="+os.Getenv("GORACE")), &complaints
	stdout, err = command.Output()
	return stdout, complaints.String(), err
}

// Run is Try for a command that must succeed. It returns the standard output.
func (c *Cluster) Run(args ...string) []byte {
	c.t.Helper()
	stdout, stderr, err := c.Try(args...)
	if err != nil {
		c.t.Fatalf("peer %s: %v\n%s%s", strings.Join(args, " "), err, stdout[:min(len(stdout), 4<<10)], stderr)
	}
	return stdout
}
