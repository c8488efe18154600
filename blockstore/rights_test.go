package blockstore_test

import (
	"io/fs"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

func TestRights(t *testing.T) {
	t.Parallel()
	p, ctx := startCluster(t, 1, time.Hour).live()[0], t.Context()
	owned := func(owner string, mode fs.FileMode) files.Attributes {
		return files.Attributes{Owner: owner, Group: "staff", Mode: &mode}
	}
	for dir, attributes := range map[string]files.Attributes{
		"/closed": owned("ann", 0o700), "/shared": owned("ann", 0o770), "/sticky": owned("ann", 0o777|fs.ModeSticky),
		"/readable": owned("ann", 0o755), "/blind": owned("ann", 0o711),
	} {
		must(t, p.Files.MkdirWith(ctx, dir, false, attributes))
		p.put(t, dir+"/anns", noise(9), files.Options{Attributes: owned("ann", 0o640)})
		p.put(t, dir+"/open", noise(9), files.Options{Attributes: owned("ann", 0o666)})
	}
	must(t, p.Files.MkdirWith(ctx, "/shared/tree", false, owned("bob", 0o755)))
	must(t, p.Files.MkdirWith(ctx, "/shared/tree/annsdir/inner", true, owned("ann", 0o755)))

	bob := p.Files.As(files.User{Name: "bob", Groups: []string{"staff", "red"}})
	eve := p.Files.As(files.User{Name: "eve"})
	write := func(tree *files.Files, name string, options files.Options) error {
		w, err := tree.Create(ctx, name, options)
		if err == nil {
			_, err = writeAll(w, noise(3))
		}
		return err
	}
	list := func(tree *files.Files, dir string) (err error) {
		for _, err = range tree.List(ctx, dir) { //nolint:revive // the last error is all that matters
		}
		return err
	}
	summarize := func(tree *files.Files, dir string) error { _, err := tree.Summarize(ctx, dir); return err }
	batch := func(tree *files.Files, dir string) error {
		refusals, _, err := tree.CreateBatch(ctx, dir, []files.SmallFile{{Name: "small"}}, files.Options{})
		return append(refusals, err)[0]
	}
	must(t, write(bob, "/sticky/bobs", files.Options{}))

	for what, err := range map[string]error{
		"look into a closed directory":    bob.Access(ctx, "/closed/nothing", 0),
		"list without read":               list(bob, "/blind"),
		"count without read":              summarize(bob, "/"),
		"read without the group":          eve.Access(ctx, "/readable/anns", files.Read),
		"create without write":            write(bob, "/readable/new", files.Options{}),
		"create a batch without write":    batch(bob, "/readable"),
		"create in the root":              bob.Mkdir(ctx, "/new/deep", true),
		"create for another owner":        write(bob, "/shared/new", files.Options{Attributes: files.Attributes{Owner: "ann"}}),
		"overwrite a file without write":  write(bob, "/shared/anns", files.Options{Overwrite: true}),
		"overwrite in a closed directory": write(bob, "/readable/open", files.Options{Overwrite: true}),
		"append without write":            write(bob, "/shared/anns", appending),
		"truncate without write":          bob.Truncate(ctx, "/shared/anns", 0),
		"concatenate another's file":      bob.Concat(ctx, "/sticky/bobs", []string{"/sticky/open"}),
		"delete without write":            bob.Remove(ctx, "/readable/open", false),
		"delete in a sticky directory":    bob.Remove(ctx, "/sticky/open", false),
		"delete a tree with another's":    bob.Remove(ctx, "/shared/tree", true),
		"remove an empty directory":       bob.RemoveEmpty(ctx, "/shared/tree/annsdir/inner"),
		"move out":                        bob.Rename(ctx, "/readable/open", "/shared/new"),
		"move in":                         bob.Rename(ctx, "/shared/open", "/readable/new"),
		"replace in a sticky directory":   bob.Replace(ctx, "/sticky/bobs", "/sticky/open"),
		"publish over a tree":             bob.CheckPublish(ctx, "/shared/tree", true),
		"publish without write":           bob.CheckPublish(ctx, "/readable/a/b", false),
		"change another's mode":           bob.SetAttributes(ctx, "/shared/open", files.Attributes{Mode: new(fs.FileMode(0o777))}),
		"give a file away":                bob.SetAttributes(ctx, "/sticky/bobs", files.Attributes{Owner: "ann"}),
		"take a foreign group":            bob.SetAttributes(ctx, "/sticky/bobs", files.Attributes{Group: "blue"}),
		"change times without write":      bob.SetAttributes(ctx, "/shared/anns", files.Attributes{Modified: time.Unix(5, 0)}),
		"change copies without write":     bob.SetReplication(ctx, "/shared/anns", 1),
		"set a quota":                     bob.SetQuota(ctx, "/shared/tree", quota(9, 9)),
	} {
		if errs.KindOf(err) != errs.Forbidden {
			t.Errorf("%s: %v", what, err)
		}
	}

	must(t, bob.Access(ctx, "/blind/anns", files.Read))
	must(t, write(eve, "/readable/open", appending))
	must(t, bob.Remove(ctx, "/shared/anns", false))
	must(t, bob.SetAttributes(ctx, "/sticky/bobs", files.Attributes{Group: "red", Modified: time.Unix(5, 0)}))
	must(t, bob.MakeHome(ctx))
	must(t, bob.Rename(ctx, "/sticky/bobs", "/user/bob/moved"))
	if info, err := eve.Stat(ctx, "/user/bob/moved"); err != nil || info.Owner != "bob" || info.Group != "red" || info.Mode != 0o644 || info.Modified.Unix() != 5 {
		t.Errorf("the file is %+v: %v", info, err)
	}
	if info, err := eve.Stat(ctx, "/readable/anns"); err != nil || !info.Unreadable {
		t.Errorf("the file is %+v: %v", info, err)
	}

	must(t, p.Files.SetAttributes(ctx, "/", files.Attributes{Mode: new(fs.FileMode(0o777)), Modified: time.Unix(5, 0)}))
	must(t, eve.Mkdir(ctx, "/eves", false))
	if info, err := eve.Stat(ctx, "/"); err != nil || info.Modified.Unix() == 5 {
		t.Errorf("a new entry has left the root as %+v: %v", info, err)
	}
	p.wantNames(t, "/", "blind", "closed", "eves", "readable", "shared", "sticky", "user")
}
