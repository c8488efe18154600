package cli_test

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/rig"
)

// Each archive in releasesDir is the data directory of a cluster of one, as a release wrote it. An archive is never
// written again once its release is out, so what is checked here may grow only for the archives that have it.
const releasesDir = "testdata/releases"

var writeRelease = flag.String("write-release", "", "write the data directory of this `VERSION` into "+releasesDir)

// keptFlags keep an archive's jobs from being forgotten as it ages.
var keptFlags = []string{"--history", "876000h", "--shards", "4"}

var keptFiles = map[string]string{
	"/kept/empty":           "",
	"/kept/small":           "b a\nb\n",
	"/kept/deep/er/näme \n": "an odd name",
	"/kept/large":           strings.Repeat("several block files, and a tail in the database\n", 6000),
}

const keptToken = "/token"

func TestDataOfEveryReleaseOpens(t *testing.T) {
	t.Parallel()
	if *writeRelease != "" {
		archive(t, writeData(t), filepath.Join(releasesDir, *writeRelease+".zip"))
	}
	archives, err := filepath.Glob(filepath.Join(releasesDir, "*.zip"))
	if len(archives) == 0 {
		t.Fatal("there is no release's data to open:", err)
	}
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) { readData(t, startFrom(t, name)) })
	}
}

// writeData returns the data directory of a peer that has stopped in the middle of a job.
func writeData(t *testing.T) string {
	peers := startCluster(t, 1, keptFlags...)
	p := peers.Peers[0]
	p.Kill()
	p.Command = []string{"env", "LC_HOLD=1", binary(t)} // a variable that tasks inherit
	ringtest.Must(t, p.Start())
	peers.Settle()

	put := func(name, content string) {
		_, err := peers.Client.Put(t.Context(), name, strings.NewReader(content), files.Options{Layout: block.Layout{BlockSize: 128 << 10}})
		ringtest.Must(t, err)
	}
	peers.Run("fs", "mkdir", "-p", "/kept/deep/er", "/kept/hollow")
	peers.Run("quota", "--names", "11", "--space", "1GiB", "/kept")
	for name, content := range keptFiles {
		put(name, content)
	}
	put("/kept/joined", "one write, ")
	put("/kept/second", "and ")
	put("/kept/third", "two more")
	peers.Run("fs", "concat", "/kept/joined", "/kept/second", "/kept/third")
	peers.Run("fs", "chown", "ann:staff", "/kept/small")
	peers.Run("fs", "chmod", "640", "/kept/small")
	put(keptToken, string(peers.Run("token", "create", "bob", "--groups", "staff")))
	peers.Run("run", "wordcount", "/kept/small", "/counted")
	peers.Run("run", "--detach", "shell", "--map", "cat", "--reduce", `test -z "$LC_HOLD" || sleep 600; cat`, "/kept/small", "/resumed")
	ringtest.Eventually(t, func() error {
		if job := listJobs(t, peers)[1]; job.Reduces.Attempts == 0 {
			return fmt.Errorf("the job is not yet reducing: %+v", job)
		}
		return nil
	})
	ringtest.Must(t, p.Signal(syscall.SIGTERM))
	ringtest.Must(t, p.Wait(t.Context()))
	return p.Data()
}

func readData(t *testing.T, peers *rig.Cluster) {
	for name, want := range keptFiles {
		if got, err := fs.ReadFile(peers.Client.FS(t.Context(), "/"), name[1:]); err != nil || string(got) != want {
			t.Errorf("%q reads as %d bytes, not its %d: %v", name, len(got), len(want), err)
		}
	}
	says(t, peers, true, `\Aone write, and two more\z`, "fs", "cat", "/kept/joined")
	says(t, peers, true, `\Aann staff 640\n\z`, "fs", "stat", "%u %g %a", "/kept/small")
	says(t, peers, true, `\Adirectory\n\z`, "fs", "stat", "%F", "/kept/hollow")
	says(t, peers, true, `"names": 9,.*"name_quota": 11,.*"space_quota": 1073741824`, "quota", "--json", "/kept")
	peers.Run("fs", "mkdir", "/kept/tenth", "/kept/eleventh")
	says(t, peers, false, "quota", "fs", "mkdir", "/kept/twelfth")

	token := identity.Token(strings.TrimSpace(string(peers.Run("fs", "cat", keptToken))))
	bob, err := client.New(client.Config{Addresses: peers.Client.Addresses(), Token: token})
	ringtest.Must(t, err)
	defer bob.Close()
	if got, err := fs.ReadFile(bob.FS(t.Context(), "/kept"), "small"); string(got) != keptFiles["/kept/small"] {
		t.Errorf("the token of a user in the file's group read %q: %v", got, err)
	}

	jobs := listJobs(t, peers)
	if len(jobs) != 2 || jobs[0].State != cluster.Succeeded || jobs[0].Counters.InputBytes != int64(len(keptFiles["/kept/small"])) {
		t.Fatalf("the jobs are %+v", jobs)
	}
	says(t, peers, true, `\Aa\t1\nb\t2\n\z`, "fs", "cat", "/counted/part-*")
	says(t, peers, true, `"term": 2`, "job", "wait", "--json", string(jobs[1].ID))
	says(t, peers, true, `\Ab\s*\nb a\s*\n\z`, "fs", "cat", "/resumed/part-*")
	peers.Run("fsck")
}

func listJobs(t *testing.T, peers *rig.Cluster) (jobs []cluster.Job) {
	ringtest.Must(t, json.Unmarshal(peers.Run("job", "list", "--json"), &jobs))
	return jobs
}

func archive(t *testing.T, dir, name string) {
	ringtest.Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	file, err := os.Create(name)
	ringtest.Must(t, err)
	packed := zip.NewWriter(file)
	ringtest.Must(t, errors.Join(packed.AddFS(os.DirFS(dir)), packed.Close(), file.Close()))
}

// startFrom runs a peer on a copy of an archive.
func startFrom(t *testing.T, name string) *rig.Cluster {
	packed, err := zip.OpenReader(name)
	ringtest.Must(t, err)
	defer packed.Close()
	peers := startCluster(t, 1, keptFlags...)
	p := peers.Peers[0]
	p.Kill()
	ringtest.Must(t, errors.Join(os.RemoveAll(p.Data()), os.CopyFS(p.Data(), packed)))
	p.Secret, err = config.ReadSecret(filepath.Join(p.Data(), "secret"))
	ringtest.Must(t, errors.Join(err, p.Start(), p.Ready(t.Context())))
	peers.Use(p.Secret)
	peers.Await(func(status api.Status) bool { return status.Available })
	return peers
}
