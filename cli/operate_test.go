package cli_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/process"
	"github.com/starling/starling/simulate/rig"
)

const testBlock = 128 << 10

// store puts a file of random bytes, and returns what checks it.
func store(t *testing.T, peers *rig.Cluster, name string, blocks int, flags ...string) (check func()) {
	t.Helper()
	data, local := make([]byte, blocks*testBlock), filepath.Join(t.TempDir(), "file")
	_, _ = rand.NewChaCha8([32]byte{name[len(name)-1]}).Read(data)
	ringtest.Must(t, os.WriteFile(local, data, 0o600))
	peers.Run(append([]string{"fs", "put", "--block-size", fmt.Sprint(testBlock), local, name}, flags...)...)
	return func() {
		t.Helper()
		if got := peers.Run("fs", "cat", name); !bytes.Equal(got, data) {
			t.Fatalf("%s reads back as %d other bytes", name, len(got))
		}
	}
}

// says runs a command, and checks whether it succeeds and what it prints on either stream.
func says(t *testing.T, peers *rig.Cluster, succeeds bool, pattern string, args ...string) {
	t.Helper()
	stdout, stderr, err := peers.Try(args...)
	if printed := string(stdout) + stderr; (err == nil) != succeeds || !regexp.MustCompile("(?s)"+pattern).MatchString(printed) {
		t.Fatalf("peer %v ended with %v, and should match %q:\n%s", args, err, pattern, printed)
	}
}

func blockFiles(t *testing.T, p *process.Peer) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(p.Data(), shelf.BlocksDir, "*", "*"))
	ringtest.Must(t, err)
	return names
}

// refusesToStart checks that a peer which is out of its cluster stays out.
func refusesToStart(t *testing.T, p *process.Peer) {
	t.Helper()
	ringtest.Must(t, p.Start())
	if err := p.Wait(t.Context()); err == nil || !regexp.MustCompile(`no longer a member.*\n$`).MatchString(p.Log()) {
		t.Fatalf("the peer ended with %v:\n%s", err, p.Log())
	}
}

func TestLeaveDownToOnePeer(t *testing.T) {
	t.Parallel()
	peers := startCluster(t, 4)
	checks := []func(){store(t, peers, "/three", 12), store(t, peers, "/single", 12, "--replication", "1")}
	says(t, peers, false, "several peers could be meant", "leave")
	says(t, peers, false, "not the id or the address of a member", "leave", "nobody")
	for i, p := range peers.Peers[:3] {
		says(t, peers, true, string(p.Address)+".* can be unplugged", "leave", "--addr", string(p.Address))
		ringtest.Must(t, p.Wait(t.Context()))
		if left := blockFiles(t, p); len(left) > 0 {
			t.Errorf("the peer has left with %d blocks", len(left))
		}
		says(t, peers, true, "2 files, 24 blocks.*all healthy", "fsck") // at once: there is nothing left to repair
		if status := peers.Settle(); len(status.Peers) != 3-i {
			t.Fatalf("%d peers are left", len(status.Peers))
		}
	}
	for _, check := range checks {
		check()
	}
	says(t, peers, false, "no peer to hold its data", "leave", string(peers.Peers[3].Address))
	refusesToStart(t, peers.Peers[0])
}

func TestLeaveWaitsForADeadPeerAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	peers := startCluster(t, 4, "--repair-after", "1s")
	check := store(t, peers, "/file", 8)
	leaver := peers.Settle().Peers[0]
	peers.Peers[3].Kill()
	peers.Settle()
	printed := make(chan string)
	go func() {
		_, stderr, err := peers.Try("leave", leaver.ID.Short())
		printed <- fmt.Sprint(stderr, err)
	}()
	peers.Await(func(s api.Status) bool { return s.Peers[0].State == api.Leaving && s.Peers[0].Repairing == 8 })
	says(t, peers, true, "stays", "leave", "--cancel", leaver.ID.Short())
	if got := <-printed; !regexp.MustCompile(`(?s)is dead, and this may wait.*cancelled.*exit status 1`).MatchString(got) {
		t.Errorf("the waiting command printed %q", got)
	}
	peers.Settle()
	check()
}

func TestRemove(t *testing.T) {
	t.Parallel()
	peers := startCluster(t, 5)
	check := store(t, peers, "/three", 20)
	says(t, peers, false, "is alive: 'peer leave'", "remove", string(peers.Peers[0].Address))
	peers.Settle()
	says(t, peers, true, "5 of 5 peers alive. Any 2 can be lost", "status")

	peers.Peers[0].Kill()
	peers.Await(func(s api.Status) bool { return s.Available && s.UnderReplicated > 0 })
	says(t, peers, true, "dead.*4 of 5 peers alive. Any 1 can be lost.*Short of copies.*Not settled", "status")
	says(t, peers, true, `under-replicated +/three .*down to 2 of 3 copies`, "fsck")
	says(t, peers, true, "Removed", "remove", string(peers.Peers[0].Address))
	if status := peers.Settle(); len(status.Peers) != 4 || status.UnderReplicated != 0 || status.CanLose != 1 { // long before repair_after
		t.Fatalf("the status is %+v", status)
	}
	refusesToStart(t, peers.Peers[0])

	before := len(blockFiles(t, peers.Peers[1]))
	for i := 0; len(blockFiles(t, peers.Peers[1])) == before; i++ {
		store(t, peers, fmt.Sprint("/single", i), 8, "--replication", "1")
	}
	peers.Await(func(s api.Status) bool { return s.CanLose == 0 })
	peers.Peers[1].Kill()
	peers.Await(func(s api.Status) bool { return s.Available })
	says(t, peers, false, "1 file cannot be read without a dead peer", "remove", string(peers.Peers[1].Address))
	says(t, peers, true, "Removed", "remove", "--force", string(peers.Peers[1].Address))
	says(t, peers, false, `missing +/single\d`, "fsck")
	check()
}

func TestFsckNamesDamageAndHasItRepaired(t *testing.T) {
	t.Parallel()
	peers := startCluster(t, 3)
	spoil := func(names ...string) {
		for _, name := range names {
			ringtest.Must(t, os.WriteFile(name, make([]byte, testBlock), 0o600))
		}
	}
	peers.Run("fs", "mkdir", "/d")
	store(t, peers, "/d/ruined", 1)
	for _, p := range peers.Peers {
		spoil(blockFiles(t, p)...)
	}
	check := store(t, peers, "/d/scratched", 3)
	spoil(blockFiles(t, peers.Peers[1])...)
	store(t, peers, "/sound", 2)
	says(t, peers, true, "1 file, 2 blocks.*all healthy", "fsck", "/sound")
	says(t, peers, false, `damaged +/d/ruined .*3 damaged copies.*under-replicated +/d/scratched .*3 files.*0 missing, 1 damaged, 1 under`, "fsck")
	peers.Await(func(s api.Status) bool { return s.Settled && s.UnderReplicated == 1 })
	says(t, peers, false, `"under_replicated": 0.*"path": "/d/ruined",\s+"problem": "damaged"`, "fsck", "--json", "--quick")
	says(t, peers, false, "no such file", "fsck", "/nowhere")
	check()
}

func TestRecoverFromTheLossOfTheMajority(t *testing.T) {
	t.Parallel()
	peers := startCluster(t, 5, "--delete-grace", "0s")
	peers.Run("fs", "mkdir", "-p", "/a/b")
	check := store(t, peers, "/a/b/everywhere", 3, "--replication", "5")
	store(t, peers, "/a/single", 32, "--replication", "1")
	peers.Settle()
	says(t, peers, false, "nothing to recover", "recover", "--yes")

	lost := []*process.Peer{peers.Peers[0], peers.Peers[2], peers.Peers[4]}
	for _, p := range lost {
		p.Kill()
	}
	peers.Await(func(s api.Status) bool { return !s.Available })
	says(t, peers, false, "see 'peer recover'", "remove", string(lost[0].Address))
	says(t, peers, false, "give up +"+string(lost[0].Address)+".*16 of the ledger's 16 shards.*nothing was changed", "recover")
	says(t, peers, true, "serves again, on 2 peers.*--accept.*missing +/a/single", "recover", "--yes")
	check()
	checkNew := store(t, peers, "/a/new", 2)

	// The old generation is shut out, even by a peer that comes later.
	refusesToStart(t, lost[0])
	peers.Join()
	peers.Run("fs", "rm", "-skipTrash", "/a/single")
	held := func(s api.Status) (blocks int) {
		for _, p := range s.Peers {
			blocks += p.Blocks
		}
		return blocks
	}
	if status := peers.Settle(); len(status.Peers) != 3 || held(status) <= 5*3 {
		t.Fatalf("before the recovery was accepted, the status is %+v", status)
	}
	says(t, peers, true, "Accepted", "recover", "--accept")
	peers.Await(func(s api.Status) bool { return s.Settled && held(s) == 5*3 && s.CanLose == 1 })
	says(t, peers, false, "no recovery to accept", "recover", "--accept")
	check()
	checkNew()
}

func TestAddressesAreNotIdentities(t *testing.T) {
	t.Parallel()
	peers := startCluster(t, 3)
	check := store(t, peers, "/single", 24, "--replication", "1")
	before := peers.Settle()

	mover := peers.Peers[0]
	mover.Kill()
	vacated := mover.Address
	mover.Address = ""
	ringtest.Must(t, mover.Start())
	if after := peers.Settle(); len(after.Peers) != 3 || after.Peers[0].ID != before.Peers[0].ID || after.Peers[0].Blocks != before.Peers[0].Blocks {
		t.Fatalf("after a move, the status went from %+v to %+v", before, after)
	}
	check()

	newcomer := rig.NewPeer(t, mover.Command, modest...)
	newcomer.Address = vacated
	ringtest.Must(t, newcomer.Start(mover.Address))
	peers.Peers = append(peers.Peers, newcomer)
	if after := peers.Settle(); len(after.Peers) != 4 || after.Peers[3].ID == before.Peers[0].ID {
		t.Fatalf("with an empty peer on an old address, the status is %+v", after)
	}
	check()
}

// Of four peers only three hold each shard, so the one survivor has no replica of about a quarter of them.
func TestRecoverWithShardsLost(t *testing.T) {
	t.Parallel()
	const dirs = 40
	peers, tree := startCluster(t, 4, "--shards", "48"), t.TempDir()
	for i := range dirs {
		dir := filepath.Join(tree, fmt.Sprint(i), "inner")
		ringtest.Must(t, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "file"), []byte("kept\n"), 0o600)))
	}
	peers.Run("fs", "put", "--replication", "4", tree, "/tree")
	peers.Settle()
	for _, p := range peers.Peers[:3] {
		p.Kill()
	}
	peers.Await(func(s api.Status) bool { return !s.Available })
	says(t, peers, true, "have no replica left.*serves again, on 1 peer.*has lost what it held.*all healthy", "recover", "--yes")

	var found []client.Match
	ringtest.Must(t, peers.Client.Walk(t.Context(), client.Match{Path: "/", Info: files.Info{IsDir: true}}, func(m client.Match) error {
		found = append(found, m)
		return nil
	}))
	kept, adopted := 0, false
	for _, m := range found {
		if adopted = adopted || m.Path == files.LostAndFound; m.IsDir {
			ringtest.Must(t, peers.Client.Mkdir(t.Context(), m.Path+"/new"))
		} else if string(peers.Run("fs", "cat", m.Path)) == "kept\n" {
			kept++
		}
	}
	if !adopted || kept < dirs/4 {
		t.Errorf("%d files are left, and %s exists: %v", kept, files.LostAndFound, adopted)
	}
	peers.Run("recover", "--accept")
	peers.Await(func(s api.Status) bool { return s.Settled && s.Peers[0].Blocks == kept })
}
