package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/ringtest"
)

func TestHadoopReportsOfLoss(t *testing.T) {
	t.Parallel()
	peers := startCluster(t, 3)
	expect := func(code int, pattern string, args ...string) {
		t.Helper()
		stdout, stderr, err := peers.Try(append([]string{"hdfs"}, args...)...)
		got := 0
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			got = exit.ExitCode()
		}
		if got != code || !regexp.MustCompile(`(?s)`+pattern).Match(stdout) {
			t.Errorf("hdfs %v: want the exit code %d and %s, got %v:\n%s%s", args, code, pattern, err, stdout, stderr)
		}
	}
	store(t, peers, "/ruined", 1)
	for _, p := range peers.Peers {
		ringtest.Must(t, os.WriteFile(blockFiles(t, p)[0], make([]byte, testBlock), 0o600))
	}
	says(t, peers, false, "1 damaged", "fsck") // only reading finds it
	expect(1, `/ruined: CORRUPT block blk_.*Status: CORRUPT.* Corrupt blocks:\t\t1\n.*'/' is CORRUPT\n$`, "fsck", "/")
	expect(255, `^blk_\S+\t/ruined\n[^\n]* has 1 CORRUPT blocks\n$`, "fsck", "/", "-list-corruptfileblocks")

	store(t, peers, "/three", 2)
	store(t, peers, "/single", 1, "--replication", "1")
	holder := regexp.MustCompile(`127\.0\.0\.1:\d+`).Find(peers.Run("hdfs", "fsck", "/single", "-files", "-blocks", "-locations"))
	for _, p := range peers.Peers {
		if string(p.Address) == string(holder) {
			p.Kill()
		}
	}
	peers.Await(func(s api.Status) bool { return s.Available })
	expect(0, `/three:  Under replicated blk_\S+ Target Replicas is 3 but found 2 .*Under-replicated blocks:\t2 \(100\.0 %\).*`+
		`Missing replicas:\t\t2 \(33\.333332 %\).*is HEALTHY`, "fsck", "/three")
	expect(1, `/single: MISSING 1 blocks of total size \d+ B\.\n0\. blk_\S+ len=\d+ MISSING!.* Missing blocks:\t\t1\n`, "fsck", "/single", "-files", "-blocks")
	expect(0, `Under replicated blocks: 2\n\tBlocks with corrupt replicas: 1\n\tMissing blocks: 2\n[^\n]*factor 1\): 1\n.*`+
		`Live datanodes \(2\).*Dead datanodes \(1\):\n\nName: `+string(holder), "dfsadmin", "-report")
}
