package blockstore_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

var appending = files.Options{Append: true}

func TestEditsMatchASlice(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4, time.Hour)
	random, ctx := rand.New(rand.NewPCG(7, 8)), t.Context()
	var want []byte
	c.live()[0].put(t, "/f", nil, files.Options{})
	for step := range 60 {
		p, more := c.live()[step%4], noise(random.IntN([]int{1, 100, 5 * chunk}[random.IntN(3)]))
		switch random.IntN(6) {
		case 0:
			want = want[:random.IntN(len(want)+1)]
			must(t, p.Files.Truncate(ctx, "/f", int64(len(want))))
		case 1:
			p.put(t, "/part", more, layout(int64(chunk*(1+random.IntN(3))), 2))
			must(t, p.Files.Concat(ctx, "/f", []string{"/part"}))
			want = slices.Concat(want, more)
			p.wantMissing(t, "/part")
		case 2:
			must(t, p.Files.SetReplication(ctx, "/f", 1+random.IntN(4)))
		default:
			p.put(t, "/f", more, appending)
			want = slices.Concat(want, more)
		}
		c.live()[(step+1)%4].wantBytes(t, p.content(t, "/f"), want)
	}
	p := c.live()[0]
	p.put(t, "/f", noise(9*chunk), appending)
	must(t, p.Files.Truncate(ctx, "/f", int64(len(want)+3*chunk))) // in the middle of a write
	wantKind(t, p.Files.Truncate(ctx, "/f", 1<<40), errs.Invalid)
	for _, replication := range []int{4, 1} {
		must(t, p.Files.SetReplication(ctx, "/f", replication))
		content := p.content(t, "/f")
		c.awaitOnly(t, content)
		ringtest.Eventually(t, func() error { return c.misplaced(t, content) })
		p.wantBytes(t, content, slices.Concat(want, noise(9 * chunk)[:3*chunk]))
	}
}

func TestEveryPieceHasTheReplicationOfItsFile(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, time.Hour)
	p, ctx := c.live()[0], t.Context()
	must(t, p.Files.Mkdir(ctx, "/d", false))
	must(t, p.Files.SetQuota(ctx, "/d", quota(100, files.NoQuota)))

	p.put(t, "/d/joined", noise(5), layout(chunk, 3))
	p.put(t, "/d/part", noise(3*chunk), layout(2*chunk, 1))
	must(t, p.Files.Concat(ctx, "/d/joined", []string{"/d/part"}))

	p.put(t, "/d/appended", noise(5), layout(chunk, 1))
	w, err := p.Files.Create(ctx, "/d/appended", appending)
	must(t, err)
	must(t, p.Files.SetReplication(ctx, "/d/appended", 3))
	_, err = writeAll(w, noise(7))
	must(t, err)

	for _, name := range []string{"/d/joined", "/d/appended"} {
		content := p.content(t, name)
		if content.Space() != 3*content.Size() {
			t.Errorf("%s is to have three copies, and its pieces are %v", name, content)
		}
		ringtest.Eventually(t, func() error { return c.misplaced(t, content) })
	}
	p.wantExactMeter(t, "/d")
}

func TestSmallAppendsLeaveFewPieces(t *testing.T) {
	t.Parallel()
	p := startCluster(t, 1, time.Hour).live()[0]
	var want []byte
	most := 0
	for i := range 400 {
		line := fmt.Appendln(nil, "line", i)
		want, most = append(want, line...), max(most, len(p.put(t, "/log", line, appending)))
	}
	if p.wantBytes(t, p.content(t, "/log"), want); most > 24 {
		t.Errorf("400 appends made as many as %d pieces", most)
	}
}

func TestOneWriterAtATime(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, time.Hour)
	ctx, first, second := t.Context(), c.live()[0], c.live()[1]
	first.put(t, "/f", noise(1), files.Options{})
	first.put(t, "/other", noise(2), files.Options{})
	open := func() *files.Writer {
		w, err := first.Files.Create(ctx, "/f", appending)
		must(t, err)
		return w
	}

	w := open()
	for _, options := range []files.Options{appending, {Overwrite: true}} {
		_, err := second.tryPut(ctx, "/f", noise(3), options)
		wantKind(t, err, errs.Busy)
	}
	refusals, _, err := second.Files.CreateBatch(ctx, "/", []files.SmallFile{{Name: "f"}}, files.Options{Overwrite: true})
	must(t, err)
	wantKind(t, refusals[0], errs.Busy)
	wantKind(t, second.Files.Truncate(ctx, "/f", 0), errs.Busy)
	wantKind(t, second.Files.Concat(ctx, "/other", []string{"/f"}), errs.Busy)

	// A writer that seems to have given up loses the name, and then cannot commit.
	w.Close()
	second.put(t, "/f", noise(4), appending)
	w = open()
	must(t, second.Files.Replace(ctx, "/other", "/f"))
	_, err = writeAll(w, noise(5))
	wantKind(t, err, errs.Conflict)

	// The writer's peer dies, long before anyone would call it gone.
	open()
	c.Kill(first.node)
	_, err = second.tryPut(ctx, "/f", noise(6), appending)
	must(t, err)
	second.wantBytes(t, second.content(t, "/f"), slices.Concat(noise(2), noise(6)))
}

func TestRemovingAnEmptyDirectoryNeverLosesAFile(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, time.Hour)
	for round := range 30 {
		dir := fmt.Sprint("/", round)
		must(t, c.live()[0].Files.Mkdir(t.Context(), dir, false))
		race(t, 2, func(i int) error {
			if i == 0 {
				return c.live()[1].Files.RemoveEmpty(t.Context(), dir)
			}
			return c.live()[2].Files.Mkdir(t.Context(), dir+"/d", false)
		}, errs.NotEmpty, errs.NotFound)
	}
}

func TestADirectoryThatIsMovedMeanwhileIsNotTakenToGoIntoItself(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, time.Hour)
	tree, ctx := c.live()[0].Files, t.Context()
	deep := strings.Repeat("/d", 40) // so that there is time between resolving the two paths
	must(t, errors.Join(tree.Mkdir(ctx, deep, true), tree.Mkdir(ctx, "/a/in", true)))
	for round := range 40 {
		race(t, 2, func(i int) error {
			for range i * round { // each round, the rivals meet at another point
				if _, err := tree.Stat(ctx, "/"); err != nil {
					return err
				}
			}
			return tree.Replace(ctx, "/a", deep+"/a")
		}, errs.NotFound)
		must(t, tree.Rename(ctx, deep+"/a", "/a"))
	}
}
