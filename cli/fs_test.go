package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/starling/starling/ring/ringtest"
)

func TestAKilledPutOfATreeIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	const count = 10_500 // many batches, and more than a listing keeps in memory
	tree, want := t.TempDir(), ""
	for i := range count {
		name := fmt.Sprintf("%05d", i)
		ringtest.Must(t, os.WriteFile(filepath.Join(tree, name), []byte(name), 0o600))
		want += name
	}
	// The put stops at this link for as long as nobody reads its complaint, so it cannot end before it is killed.
	last := filepath.Join(tree, "last")
	ringtest.Must(t, os.Symlink("nowhere", last))
	peers := startCluster(t, 1)
	put := exec.CommandContext(t.Context(), "peer", "fs", "put", tree, "/d")
	put.Env, put.Stderr = peers.Env(), fullPipe(t)
	ringtest.Must(t, put.Start())
	ringtest.Eventually(t, func() error {
		_, err := peers.Client.Stat(t.Context(), "/d/00000")
		return err
	})
	ringtest.Must(t, put.Process.Kill())
	if err := put.Wait(); put.ProcessState.Exited() {
		t.Fatalf("the put ended by itself: %v", err)
	}
	ringtest.Must(t, os.Remove(last))

	ringtest.Eventually(t, func() error { // a batch that was under way may yet commit, and be in this one's way
		again := exec.CommandContext(t.Context(), "peer", "fs", "put", tree, "/d")
		again.Env = peers.Env()
		return again.Run()
	})
	listing := string(peers.Run("fs", "ls", "/d"))
	if !strings.HasPrefix(listing, fmt.Sprintf("Found %d items\n", count)) || strings.Count(listing, "\n-rw") != count {
		t.Errorf("the listing has %d lines, and starts with %.40q", strings.Count(listing, "\n"), listing)
	}
	if got := string(peers.Run("fs", "getmerge", "/d", "-")); got != want {
		t.Errorf("the files hold %d bytes that are not the %d of the tree", len(got), len(want))
	}
}

// fullPipe returns a pipe that blocks the next write.
func fullPipe(t *testing.T) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	ringtest.Must(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	descriptor := int(writer.Fd())
	ringtest.Must(t, syscall.SetNonblock(descriptor, true))
	for err == nil {
		_, err = syscall.Write(descriptor, []byte{0})
	}
	ringtest.Must(t, syscall.SetNonblock(descriptor, false))
	return writer
}
