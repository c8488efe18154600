package blockstore_test

import (
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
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
