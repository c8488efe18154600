package blockstore_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
)

func TestNamespace(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, time.Hour)
	for name, run := range map[string]func(*testing.T, *cluster, string){
		"exclusive create": testExclusiveCreate,
		"rename":           testRename,
		"crossed renames":  testCrossedRenames,
		"moved paths":      testMovedPaths,
		"refusals":         testRefusals,
		"odd names":        testOddNames,
		"long listing":     testLongListing,
		"batch":            testBatch,
		"publish":          testPublish,
		"abandon":          testAbandon,
	} {
		t.Run(name, func(t *testing.T) {
			must(t, c.live()[0].Files.Mkdir(t.Context(), "/"+name, false))
			run(t, c, "/"+name)
			must(t, c.live()[1].Files.Remove(t.Context(), "/"+name, true))
			c.live()[2].wantMissing(t, "/"+name)
		})
	}
	c.live()[0].wantNames(t, "/")
	c.awaitOnly(t, nil) // whatever the tests did, it left no write without an owner
}

func (p *peer) wantNames(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	for info, err := range p.Files.List(t.Context(), dir) {
		must(t, err)
		got = append(got, info.Name)
	}
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("%s has %d entries, not the %d wanted: %.200s", dir, len(got), len(want), fmt.Sprintf("%q", got))
	}
}

// race runs rivals at once, and returns the only one that succeeded.
func race(t *testing.T, rivals int, run func(int) error, losing ...errs.Kind) int {
	t.Helper()
	results := make([]error, rivals)
	var running sync.WaitGroup
	for i := range rivals {
		running.Go(func() { results[i] = run(i) })
	}
	running.Wait()
	winner := slices.Index(results, nil)
	for i, err := range results {
		if i != winner && !slices.Contains(losing, errs.KindOf(err)) || winner < 0 {
			t.Fatalf("the rivals got %v", results)
		}
	}
	return winner
}

func testExclusiveCreate(t *testing.T, c *cluster, dir string) {
	winner := race(t, 9, func(i int) error {
		_, err := c.live()[i%3].tryPut(t.Context(), dir+"/f", noise(i+1), files.Options{})
		return err
	}, errs.Exists, errs.Busy)
	// A name can still be taken from under a writer, by a rename.
	late, err := c.live()[1].Files.Create(t.Context(), dir+"/g", files.Options{})
	must(t, err)
	c.live()[2].put(t, dir+"/h", noise(1), files.Options{})
	must(t, c.live()[2].Files.Rename(t.Context(), dir+"/h", dir+"/g"))
	_, err = writeAll(late, noise(2))
	wantKind(t, err, errs.Exists)
	p := c.live()[0]
	p.wantBytes(t, p.content(t, dir+"/f"), noise(winner+1))
	race(t, 6, func(i int) error { return c.live()[i%3].Files.Mkdir(t.Context(), dir+"/d", false) }, errs.Exists)
}

func testRename(t *testing.T, c *cluster, dir string) {
	p, other := c.live()[0], c.live()[1]
	must(t, p.Files.Mkdir(t.Context(), dir+"/a/b", true))
	p.put(t, dir+"/a/b/f", noise(3), files.Options{})
	must(t, p.Files.Rename(t.Context(), dir+"/a/b", dir+"/c"))
	other.wantNames(t, dir+"/a")
	winner := race(t, 6, func(i int) error {
		return c.live()[i%3].Files.Rename(t.Context(), dir+"/c/f", fmt.Sprint(dir, "/a/", i))
	}, errs.NotFound)
	other.wantNames(t, dir+"/c")
	other.wantNames(t, dir+"/a", fmt.Sprint(winner))
	other.wantBytes(t, other.content(t, fmt.Sprint(dir, "/a/", winner)), noise(3))
}

func testCrossedRenames(t *testing.T, c *cluster, dir string) {
	for round := range 12 {
		tops := []string{fmt.Sprint(dir, "/a", round), fmt.Sprint(dir, "/b", round)}
		for _, top := range tops {
			must(t, c.live()[0].Files.Mkdir(t.Context(), top+"/in", true))
		}
		winner := race(t, 2, func(i int) error {
			return c.live()[i].Files.Rename(t.Context(), tops[i], tops[1-i]+"/in/moved")
		}, errs.NotFound)
		c.live()[2].wantNames(t, tops[1-winner]+"/in/moved/in")
	}
}

func testRefusals(t *testing.T, c *cluster, dir string) {
	p, ctx := c.live()[0], t.Context()
	p.put(t, dir+"/f", nil, files.Options{})
	must(t, p.Files.Mkdir(ctx, dir+"/d", false))
	create := func(name string, options files.Options) error {
		_, err := p.tryPut(ctx, name, nil, options)
		return err
	}
	for i, test := range []struct {
		got  error
		want errs.Kind
	}{
		{create(dir+"/f", files.Options{}), errs.Exists},
		{create(dir+"/d", files.Options{Overwrite: true}), errs.IsDirectory},
		{create("/", files.Options{}), errs.IsDirectory},
		{create(dir+"/f/g", files.Options{}), errs.NotDirectory},
		{create(dir+"/none/g", files.Options{}), errs.NotFound},
		{create("relative", files.Options{}), errs.Invalid},
		{create(dir+"/nul\x00", files.Options{}), errs.Invalid},
		{create(dir+"/"+strings.Repeat("n", files.MaxName+1), files.Options{}), errs.Invalid},
		{create(dir+"/g", layout(chunk-1, 1)), errs.Invalid},
		{create(dir+"/g", layout(chunk, block.MaxReplication+1)), errs.Invalid},
		{p.Files.Mkdir(ctx, dir+strings.Repeat("/abc", files.MaxPath/4), true), errs.Invalid},
		{p.Files.Mkdir(ctx, dir+strings.Repeat("/a", files.MaxDepth), true), errs.Invalid},
		{p.Files.Mkdir(ctx, dir+"/f", true), errs.Exists},
		{p.Files.Mkdir(ctx, dir+"/f/g", true), errs.NotDirectory},
		{p.Files.Mkdir(ctx, dir+"/none/g", false), errs.NotFound},
		{p.Files.Rename(ctx, dir+"/d", dir+"/f"), errs.Exists},
		{p.Files.Rename(ctx, dir, dir+"/d/inside"), errs.Invalid},
		{p.Files.Rename(ctx, "/", dir+"/g"), errs.Invalid},
		{p.Files.Rename(ctx, dir+"/f", dir+"/none/g"), errs.NotFound},
		{p.Files.Remove(ctx, dir+"/d", false), errs.IsDirectory},
		{p.Files.Remove(ctx, dir+"/none", true), errs.NotFound},
		{p.Files.Remove(ctx, "/", true), errs.Invalid},
	} {
		if errs.KindOf(test.got) != test.want {
			t.Errorf("case %d gave %v, not %q", i, test.got, test.want)
		}
	}
	p.wantNames(t, dir, "d", "f")
}

func testOddNames(t *testing.T, c *cluster, dir string) {
	names := []string{" ", "...", "\x01", "\xff\xfe", "é", "e\u0301", "new\nline", `back\slash`, strings.Repeat("n", files.MaxName)}
	for _, name := range names {
		c.live()[0].put(t, dir+"/"+name, []byte(name), files.Options{})
		c.live()[1].wantBytes(t, c.live()[1].content(t, dir+"//./"+name), []byte(name))
	}
	c.live()[2].wantNames(t, dir, names...)
}

func (p *peer) putBatch(t *testing.T, dir string, batch []files.SmallFile, options files.Options) {
	t.Helper()
	refusals, _, err := p.Files.CreateBatch(t.Context(), dir, batch, options)
	must(t, errors.Join(err, errors.Join(refusals...)))
}

func longName(n int) string { return fmt.Sprintf("%0*d", files.MaxName, n) }

func testLongListing(t *testing.T, c *cluster, dir string) {
	var names []string
	for range 8 { // a page ends at a megabyte
		batch := make([]files.SmallFile, files.MaxBatchFiles)
		for i := range batch {
			batch[i].Name = longName(len(names))
			names = append(names, batch[i].Name)
		}
		c.live()[0].putBatch(t, dir, batch, files.Options{})
	}
	c.live()[1].wantNames(t, dir, names...)
}

func testBatch(t *testing.T, c *cluster, dir string) {
	p := c.live()[0]
	p.put(t, dir+"/taken", noise(1), files.Options{})
	refusals, _, err := p.Files.CreateBatch(t.Context(), dir, []files.SmallFile{
		{Name: "a/b"}, {Name: "taken", Data: noise(2)}, {Name: "empty"}, {Name: "full", Data: noise(files.MaxSmallFile)}, {Name: "full"},
	}, files.Options{})
	must(t, err)
	wantKind(t, refusals[0], errs.Invalid)
	wantKind(t, refusals[1], errs.Exists)
	must(t, errors.Join(refusals[2:4]...))
	wantKind(t, refusals[4], errs.Exists)
	p.wantNames(t, dir, "empty", "full", "taken")
	p.wantBytes(t, p.content(t, dir+"/full"), noise(files.MaxSmallFile))
	_, _, err = p.Files.CreateBatch(t.Context(), dir, []files.SmallFile{{Name: "big", Data: noise(files.MaxSmallFile + 1)}}, files.Options{})
	wantKind(t, err, errs.Invalid)

	// The largest transaction that a batch can make: at every limit, and overwriting.
	largest := make([]files.SmallFile, files.MaxBatchFiles)
	for i := range largest {
		largest[i] = files.SmallFile{Name: longName(i), Data: noise(files.MaxBatchBytes / files.MaxBatchFiles)}
	}
	for range 2 {
		p.putBatch(t, dir, largest, files.Options{Overwrite: true})
	}
	p.wantBytes(t, p.content(t, dir+"/"+largest[7].Name), largest[7].Data)
}

// stage makes a staging area whose files hold their own names.
func (p *peer) stage(t *testing.T, names ...string) files.Staging {
	t.Helper()
	s, err := p.Files.NewStaging(5, block.Layout{})
	must(t, err)
	var txn ledger.Txn
	s.Stage(&txn)
	must(t, p.node.Ledger.Commit(t.Context(), txn))
	for _, name := range names {
		w, err := p.Files.CreateStaged(t.Context(), s, name)
		must(t, err)
		_, err = writeAll(w, []byte(name))
		must(t, err)
	}
	return s
}

func unguarded(*ledger.Txn, bool) error { return nil }

func testPublish(t *testing.T, c *cluster, dir string) {
	p, ctx, out := c.live()[0], t.Context(), dir+"/new/out"
	s := p.stage(t, "winner", "loser", "regretted")
	late, err := p.Files.CreateStaged(ctx, s, "late")
	must(t, err)
	for _, picks := range [][]files.Pick{{{Name: ""}}, {{Name: "a"}, {Name: "a"}}, {{Staged: "winner", Name: "a"}, {Staged: "winner", Name: "b"}}} {
		wantKind(t, p.Files.Publish(ctx, s, files.Publication{Picks: picks, Path: out, Guard: unguarded}), errs.Invalid)
	}

	picks, names := []files.Pick{{Staged: "winner", Name: "part"}, {Staged: "regretted", Name: "blank"}}, []string{"part", "blank"}
	for i := range 300 { // more than one transaction moves
		picks, names = append(picks, files.Pick{Name: longName(i)}), append(names, longName(i))
	}
	wantKind(t, p.Files.Publish(ctx, s, files.Publication{Picks: picks, Path: out, Guard: func(_ *ledger.Txn, last bool) error {
		if last {
			return errs.Denied
		}
		return nil
	}}), errs.Denied)
	p.wantNames(t, dir)

	picks[1].Staged = "" // the file that was moved there must not leak
	must(t, c.live()[1].Files.Publish(ctx, s, files.Publication{Picks: picks, Path: out, Guard: unguarded}))
	p.wantNames(t, out, names...)
	p.wantBytes(t, p.content(t, out+"/part"), []byte("winner"))
	_, err = writeAll(late, noise(1))
	wantKind(t, err, errs.NotFound)
	var txn ledger.Txn
	p.Files.Abandon(&txn, s)
	wantKind(t, p.node.Ledger.Commit(ctx, txn), errs.Conflict)

	second, again := p.stage(t, "second"), files.Publication{Picks: []files.Pick{{Staged: "second", Name: "only"}}, Path: out, Guard: unguarded}
	wantKind(t, p.Files.Publish(ctx, second, again), errs.Exists)
	again.Overwrite = true
	must(t, p.Files.Publish(ctx, second, again))
	p.wantNames(t, out, "only")
}

func testAbandon(t *testing.T, c *cluster, dir string) {
	p := c.live()[0]
	s := p.stage(t, "wasted")
	var txn ledger.Txn
	p.Files.Abandon(&txn, s)
	must(t, p.node.Ledger.Commit(t.Context(), txn))
	wantKind(t, p.Files.Publish(t.Context(), s, files.Publication{Path: dir + "/out", Guard: unguarded}), errs.NotFound)
	p.wantNames(t, dir)
}

// One peer has resolved a path, and another then changes the directories along it.
func testMovedPaths(t *testing.T, c *cluster, dir string) {
	reader, mover := c.live()[0], c.live()[1]
	must(t, mover.Files.Mkdir(t.Context(), dir+"/a/b/old", true))
	must(t, mover.Files.Mkdir(t.Context(), dir+"/other/b/new", true))
	reader.wantNames(t, dir+"/a/b/old")

	must(t, mover.Files.Rename(t.Context(), dir+"/a", dir+"/gone"))
	must(t, mover.Files.Rename(t.Context(), dir+"/other", dir+"/a"))
	wantKind(t, reader.Files.Rename(t.Context(), dir+"/a/b/old", dir+"/a/b/older"), errs.NotFound)
	must(t, reader.Files.Rename(t.Context(), dir+"/a/b/new", dir+"/a/b/newer"))
	reader.wantNames(t, dir+"/gone/b", "old")

	must(t, mover.Files.Rename(t.Context(), dir+"/a", dir+"/other"))
	reader.wantMissing(t, dir+"/a/b/newer")
	reader.wantNames(t, dir+"/other/b", "newer")
}
