package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
)

func TestChangingTheSecret(t *testing.T) {
	t.Parallel()
	peers := startCluster(t, 3, "--shards", "4")
	first, away := peers.Peers[0], peers.Peers[2]
	check := store(t, peers, "/file", 3)
	token, _, err := peers.Client.CreateToken(t.Context(), api.TokenRequest{User: "ann"})
	ringtest.Must(t, err)
	authority := peers.Run("ca")
	connect := func(config client.Config) *client.Client {
		config.Addresses = []identity.Address{first.Address}
		c, err := client.New(config)
		ringtest.Must(t, err)
		t.Cleanup(c.Close)
		return c
	}
	old := []*client.Client{connect(client.Config{Secret: ringtest.Secret}), connect(client.Config{Token: token})}
	for _, c := range old { // whose connections are then open during the change
		_, err := c.Stat(t.Context(), "/file")
		ringtest.Must(t, err)
	}
	away.Kill()
	peers.Await(func(status api.Status) bool { return status.Available })
	epoch := func() string {
		status, err := peers.Client.Status(t.Context())
		ringtest.Must(t, err)
		return fmt.Sprint(status.Epoch)
	}
	says(t, peers, false, "gets the new secret.*is down, and does not.*nothing was changed.*add --epoch "+epoch(), "secret", "change")
	says(t, peers, false, "gets the new secret.*not the list of epoch 1;", "secret", "change", "--epoch", "1")

	// This job cannot end before the change.
	gate := filepath.Join(t.TempDir(), "gate")
	_, err = peers.Client.Put(t.Context(), "/line", strings.NewReader("kept\n"), files.Options{})
	ringtest.Must(t, err)
	job := peers.Run("run", "--detach", "shell", "--map", "until test -e "+gate+"; do sleep 0.1; done; cat", "/line", "/out")

	secret := identity.Secret(bytes.TrimSpace(peers.Run("secret", "change", "--epoch", epoch())))
	const retired = "the cluster's secret has been changed"
	for _, c := range old {
		if _, err := c.Stat(t.Context(), "/file"); err == nil || !strings.Contains(err.Error(), retired) {
			t.Errorf("a client from before the change got %v", err)
		}
	}
	says(t, peers, false, retired, "join", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", string(first.Address))

	peers.Use(secret)
	ringtest.Must(t, os.WriteFile(gate, nil, 0o600))
	peers.Run("job", "wait", strings.TrimSpace(string(job)))
	says(t, peers, true, `\Akept\s*\z`, "fs", "cat", "/out/part-*")
	says(t, peers, true, "ann .* ended with the old secret", "token", "list")
	says(t, peers, false, "has had that secret already", "secret", "change", "--epoch", epoch(), "--new-secret-file", filepath.Join(away.Data(), "secret"))
	if bytes.Equal(peers.Run("ca"), authority) {
		t.Error("the authority is still that of the old secret")
	}

	for given, refusal := range map[identity.Secret]string{"": "changed while this peer was away", "mistyped": "wrong cluster secret"} {
		logged := len(away.Log())
		away.Secret = given
		ringtest.Must(t, away.Start())
		if err := away.Wait(t.Context()); err == nil || !strings.Contains(away.Log()[logged:], refusal) {
			t.Fatalf("given %q, the peer that was away ended with %v", string(given), err)
		}
	}
	away.Secret = secret
	ringtest.Must(t, away.Start())
	peers.Settle()

	// Both have kept the new secret: one is started with the old, and the other with none.
	first.Kill()
	away.Kill()
	away.Secret = ""
	ringtest.Must(t, first.Start())
	ringtest.Must(t, away.Start())
	peers.Settle()
	check()
}
