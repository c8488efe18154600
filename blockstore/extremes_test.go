package blockstore_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/wire"
)

func TestEveryTimeThatIsAcceptedCanBeSent(t *testing.T) {
	t.Parallel()
	p, ctx := startCluster(t, 1, time.Hour).live()[0], t.Context()
	p.put(t, "/f", nil, files.Options{})
	late := time.Date(9999, 12, 31, 23, 59, 59, 0, time.FixedZone("", -23*3600))
	early := time.Date(0, 1, 1, 0, 0, 0, 0, time.FixedZone("", 23*3600))
	for _, a := range []files.Attributes{{Modified: late}, {Accessed: late}, {Modified: early}} {
		refusal := p.Files.SetAttributes(ctx, "/f", a)
		info, err := p.Files.Stat(ctx, "/f")
		must(t, err)
		_, err = wire.Decode[files.Info](wire.Encode(info))
		must(t, err)
		wantKind(t, refusal, errs.Invalid)
	}
	must(t, p.Files.SetAttributes(ctx, "/f", files.Attributes{Modified: time.Unix(-1, 0), Accessed: late.AddDate(0, 0, -3)}))
}

// fullBatch has as many files as a batch can, with the longest names.
func fullBatch(data []byte) (batch []files.SmallFile) {
	for i := range files.MaxBatchFiles {
		batch = append(batch, files.SmallFile{Name: longName(i), Data: data})
	}
	return batch
}

func TestTheLargestBatchCanOverwrite(t *testing.T) {
	t.Parallel()
	p, long := startCluster(t, 1, time.Hour).live()[0], strings.Repeat("u", 64)
	must(t, p.Files.Mkdir(t.Context(), "/d", false))
	must(t, p.Files.SetQuota(t.Context(), "/d", quota(1+files.MaxBatchFiles, files.NoQuota)))
	options := files.Options{Overwrite: true, Attributes: files.Attributes{Owner: long, Group: long}}
	p.putBatch(t, "/d", fullBatch(noise(1)), options)
	p.putBatch(t, "/d", fullBatch(noise(2)), options)
	if total := p.summary(t, "/d"); total.Files != files.MaxBatchFiles || total.Bytes != 2*total.Files {
		t.Errorf("the directory has %+v", total)
	}
	p.wantExactMeter(t, "/d")
}

func TestPinnedFilesOfManyPiecesDoNotStopTheSweep(t *testing.T) {
	t.Parallel()
	p, ctx := startCluster(t, 1, time.Hour).live()[0], t.Context()
	must(t, p.Files.Mkdir(ctx, "/d", false))
	var pinned []block.WriteID
	for file := range 40 {
		var pieces []files.SmallFile
		var names []string
		for i := range files.MaxBatchFiles {
			pieces = append(pieces, files.SmallFile{Name: fmt.Sprint(file, "-", i), Data: noise(1)})
			names = append(names, "/d/"+pieces[i].Name)
		}
		p.putBatch(t, "/d", pieces, files.Options{})
		must(t, p.Files.Concat(ctx, names[0], names[1:]))
		pinned = append(pinned, p.content(t, names[0])[0].Write)
	}
	for _, txn := range p.Writes.Pin(0, "job", pinned) {
		must(t, p.node.Ledger.Commit(ctx, txn))
	}
	loose := p.put(t, "/d/loose", noise(1), files.Options{})[0].Write
	must(t, p.Files.Remove(ctx, "/d", true))
	ringtest.Eventually(t, func() error {
		needed, err := p.Writes.Needed(ctx, append(pinned, loose))
		if err == nil && slices.Index(needed, false) != len(pinned) {
			err = fmt.Errorf("only the last write should be released, and those needed are %v", needed)
		}
		return err
	})
}
