package soak

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/scenario"
)

const run = 30 * time.Minute

// course gives a peer a warm-up and then a sawtooth in each resource, and in one a leak as large as both.
func course(peer scenario.Peer, leaking Resource) (readings []Reading) {
	for i := range int64(readingsInTest) {
		use := Use{}
		for _, g := range gauges {
			if use[g.Resource] = g.slack * (min(i, 100)/10 + i%50/10); g.Resource == leaking {
				use[g.Resource] += 15 * g.slack * i / readingsInTest
			}
		}
		readings = append(readings, Reading{At: run.Seconds() * float64(i) / readingsInTest, Peer: peer, Use: use})
	}
	return readings
}

const readingsInTest = 360

func TestALeakOfEachResourceIsCaught(t *testing.T) {
	level := course(1, "")
	for _, g := range gauges {
		readings := append(course(2, g.Resource), level...)
		_, err := Judge(readings, []scenario.Peer{1, 2}, run)
		if err == nil || !strings.HasPrefix(err.Error(), "peer 2, "+string(g.Resource)+":") || strings.Contains(err.Error(), "\n") {
			t.Errorf("a leak of %s gives %v", g.Resource, err)
		}
		if trends, err := Judge(readings, []scenario.Peer{1}, run); err != nil || len(trends) != len(gauges) {
			t.Errorf("a peer that levels off gives %v, %v", trends, err)
		}
	}
}

func TestRareCompactionsAreNoLeak(t *testing.T) {
	for freed, leaks := range map[int64]bool{60 << 20: false, 20 << 20: true} {
		readings := course(1, "")
		for i, r := range readings {
			if r.Use[Database] = int64(i) << 19; i > readingsInTest*2/5 {
				r.Use[Database] -= freed
			}
		}
		if _, err := Judge(readings, []scenario.Peer{1}, run); (err != nil) != leaks {
			t.Errorf("a compaction that frees %d bytes gives %v", freed, err)
		}
	}
}

func TestNoEvidenceIsNoPass(t *testing.T) {
	readings := course(1, "")
	if _, err := Judge(readings, nil, run); err == nil {
		t.Error("a run in which every peer restarted has passed")
	}
	if _, err := Judge(readings[:readingsInTest/2], []scenario.Peer{1}, run); err == nil {
		t.Error("a peer that fell silent has passed")
	}
}

func TestDiskUseLeavesOutHolesAndTables(t *testing.T) {
	dir, use := t.TempDir(), Use{Descriptors: 10}
	log := filepath.Join(dir, "db", "1.sst")
	ringtest.Must(t, os.Mkdir(filepath.Dir(log), 0o700))
	ringtest.Must(t, os.WriteFile(log, []byte("x"), 0o600))
	ringtest.Must(t, os.Truncate(log, 1<<30))
	ringtest.Must(t, measure(dir, use))
	if use[Database] == 0 || use[Database] > 1<<20 || use[Descriptors] != 9 {
		t.Errorf("a table of one byte and a hole gives %v", use)
	}
}
