package blockstore_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/trash"
	"github.com/starling/starling/ring/errs"
)

func TestTrash(t *testing.T) {
	t.Parallel()
	p, ctx := startCluster(t, 1, time.Hour).live()[0], t.Context()
	now := time.Now()
	bin, user := trash.Trash{Files: p.Files, Clock: func() time.Time { return now }, Keep: 24 * time.Hour}, files.User{Name: "ann", Super: true}
	const root = "/user/ann/.Trash"
	discard := func(name, want string) {
		t.Helper()
		p.put(t, name, noise(7), files.Options{})
		if got, err := bin.Put(ctx, user, name, false); err != nil || got != root+"/Current"+want {
			t.Fatalf("%s went to %s: %v", name, got, err)
		}
		p.wantBytes(t, p.content(t, root+"/Current"+want), noise(7))
		p.wantMissing(t, name)
	}
	stamp, long := fmt.Sprint(now.UnixMilli()), "/"+strings.Repeat("n", files.MaxName)
	discard("/x", "/x")
	discard("/x", "/x"+stamp)
	discard(long, long)
	discard(long, long[:len(long)-len(stamp)]+stamp)
	discard("/y", "/y")
	must(t, p.Files.Mkdir(ctx, "/y", false))
	discard("/y/f", "/y"+stamp+"/f")

	_, err := bin.Put(ctx, user, "/y", false)
	wantKind(t, err, errs.IsDirectory)
	_, err = bin.Put(ctx, user, "/user", true)
	wantKind(t, err, errs.Invalid)
	if got, err := bin.Put(ctx, user, root+"/Current/x", false); got != "" || err != nil {
		t.Errorf("a file in the trash went to %q: %v", got, err)
	}

	age := func(by time.Duration, want ...string) {
		t.Helper()
		now = now.Add(by)
		must(t, bin.Age(ctx))
		p.wantNames(t, root, want...)
	}
	age(11*time.Hour, "Current")
	checkpoint := now.Add(2 * time.Hour).UTC().Format("060102150405")
	age(2*time.Hour, checkpoint)
	age(23*time.Hour, checkpoint)
	age(2 * time.Hour)

	discard("/z", "/z")
	must(t, bin.Expunge(ctx, user, false))
	discard("/z", "/z")
	p.wantNames(t, root, "Current", now.UTC().Format("060102150405"))
	must(t, bin.Expunge(ctx, user, true))
	p.wantNames(t, root)
}

func TestNothingGoesWhereTheTrashIsNeverEmptied(t *testing.T) {
	t.Parallel()
	p, ctx := startCluster(t, 1, time.Hour).live()[0], t.Context()
	bin := trash.Trash{Files: p.Files, Clock: time.Now, Keep: time.Hour}
	p.put(t, "/f", nil, files.Options{})
	for user, obstacle := range map[string]string{"ann": "/user/ann/.Trash", "bob": "/user/bob/.Trash/Current"} {
		must(t, p.Files.Mkdir(ctx, path.Dir(obstacle), true))
		p.put(t, obstacle, nil, files.Options{})
		place, err := bin.Put(ctx, files.User{Name: user, Super: true}, "/f", false)
		if got := fmt.Sprint(err); !strings.Contains(got, obstacle) || !strings.Contains(got, "-skipTrash") {
			t.Fatalf("with a file at %s, the place is %s and the error %v", obstacle, place, err)
		}
	}
}
