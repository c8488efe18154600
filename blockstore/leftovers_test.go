package blockstore_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/ringtest"
)

func TestAFileThatTheDiskWouldNotRemoveGoesLater(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, time.Hour)
	p := c.live()[0]
	p.put(t, "/f", noise(4*chunk), files.Options{})
	c.setFaults(faults{stuck: true})
	must(t, p.Files.Remove(t.Context(), "/f", false))
	ringtest.Eventually(t, func() error {
		if p.disk.seen().refused == 0 {
			return errors.New("no removal has been tried")
		}
		return nil
	})
	c.setFaults(faults{})
	c.awaitOnly(t, nil)
}

func TestWalkReachesWhatRenamesHavePutTooDeep(t *testing.T) {
	t.Parallel()
	p, ctx := startCluster(t, 1, time.Hour).live()[0], t.Context()
	deep := strings.Repeat("/"+strings.Repeat("n", 249), 20)
	must(t, errors.Join(p.Files.Mkdir(ctx, "/a"+deep, true), p.Files.Mkdir(ctx, "/b"+deep, true), p.Files.Rename(ctx, "/a", "/b"+deep+"/a")))
	longest := 0
	must(t, p.Files.Walk(ctx, "/", func(name string, _ files.Info) error {
		longest = max(longest, len(name))
		return nil
	}))
	if longest != 2*len("/a"+deep) {
		t.Errorf("the longest path has %d bytes", longest)
	}
}
