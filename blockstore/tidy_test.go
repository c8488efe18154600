package blockstore_test

import (
	"errors"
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
