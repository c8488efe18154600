package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"testing"
	"testing/fstest"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/client/connect"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

func put(t *testing.T, cluster *client.Client, name string, content []byte, options files.Options) {
	t.Helper()
	ringtest.Must(t, cluster.MkdirAll(t.Context(), path.Dir(name)))
	_, err := cluster.Put(t.Context(), name, bytes.NewReader(content), options)
	ringtest.Must(t, err)
}

func TestFS(t *testing.T) {
	cluster, dir := open(t)
	contents := map[string]string{"a": "alpha", "empty": "", "d/b": "bravo", "d/e/größe": "umlaut"}
	for name, content := range contents {
		put(t, cluster, dir+"/"+name, []byte(content), files.Options{})
	}
	ringtest.Must(t, cluster.Mkdir(t.Context(), dir+"/hollow"))
	ringtest.Must(t, fstest.TestFS(cluster.FS(t.Context(), dir), "a", "empty", "d/b", "d/e/größe", "hollow"))
}

func TestFSErrors(t *testing.T) {
	cluster, dir := open(t)
	put(t, cluster, dir+"/secret", []byte("s"), files.Options{Attributes: files.Attributes{Mode: new(fs.FileMode(0o600))}})
	token, _, err := cluster.CreateToken(t.Context(), api.TokenRequest{User: "alice"})
	ringtest.Must(t, err)
	t.Setenv("PEER_TOKEN", string(token))
	alice, err := connect.FromEnvironment()
	ringtest.Must(t, err)
	defer alice.Close()
	tree := alice.FS(t.Context(), dir)

	for _, c := range []struct {
		name string
		call func(string) error
		want error
	}{
		{"missing", failure(tree.Open), fs.ErrNotExist},
		{"missing", failure(tree.Stat), fs.ErrNotExist},
		{"missing", failure(tree.ReadDir), fs.ErrNotExist},
		{"../up", failure(tree.Open), fs.ErrInvalid},
		{"../up", failure(tree.ReadDir), fs.ErrInvalid},
		{"../up", failure(tree.Sub), fs.ErrInvalid},
		{"secret", failure(tree.Open), fs.ErrPermission},
		{"secret", failure(tree.ReadFile), fs.ErrPermission},
		{"secret", failure(tree.ReadDir), errs.NotDirectory},
		{".", failure(tree.ReadFile), errs.IsDirectory},
	} {
		err := c.call(c.name)
		if described, ok := errors.AsType[*fs.PathError](err); !ok || described.Path != c.name || !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want a PathError of %v", c.name, err, c.want)
		}
	}
	if info, err := tree.Stat("secret"); err != nil || info.Mode() != 0o600 {
		t.Errorf("stat gave %v, %v", info, err)
	}
}

func failure[T any](call func(string) (T, error)) func(string) error {
	return func(name string) error {
		_, err := call(name)
		return err
	}
}

func TestReadDirInPages(t *testing.T) {
	cluster, dir := open(t)
	const count = 2500 // several pages of a listing
	for first := 0; first < count; first += 250 {
		var batch []files.SmallFile
		for i := range 250 {
			batch = append(batch, files.SmallFile{Name: fmt.Sprintf("%04d", first+i)})
		}
		refusals, _, err := cluster.PutBatch(t.Context(), dir, batch, files.Options{})
		ringtest.Must(t, errors.Join(append(refusals, err)...))
	}
	read := func(ctx context.Context, afterPage func()) (seen int, err error) {
		opened, err := cluster.FS(ctx, dir).Open(".")
		ringtest.Must(t, err)
		defer opened.Close()
		for err == nil {
			var page []fs.DirEntry
			page, err = opened.(fs.ReadDirFile).ReadDir(700)
			for _, entry := range page {
				if len(page) > 700 || entry.Name() != fmt.Sprintf("%04d", seen) {
					t.Fatalf("entry %d is %s, in a page of %d", seen, entry.Name(), len(page))
				}
				seen++
			}
			afterPage()
		}
		return seen, err
	}
	if seen, err := read(t.Context(), func() {}); seen != count || !errors.Is(err, io.EOF) {
		t.Errorf("read %d entries, then %v", seen, err)
	}
	// What was already on its way may arrive, but a short listing must not end as a whole one does.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if seen, err := read(ctx, cancel); seen < count && errors.Is(err, io.EOF) {
		t.Errorf("a listing that was cut off after %d entries ended cleanly", seen)
	}
}
