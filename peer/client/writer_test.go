package client_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/ringtest"
)

func TestWriterShowsNothingUntilItIsClosed(t *testing.T) {
	cluster, dir := open(t)
	holds := func(want []byte) {
		t.Helper()
		if got, err := cluster.FS(t.Context(), dir).ReadFile("f"); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("the file has %d bytes, not %d (%v)", len(got), len(want), err)
		}
	}
	old, more := []byte("old"), noise(1<<20) // more than a writer buffers
	put(t, cluster, dir+"/f", old, files.Options{})

	// An earlier writer holds the name until its peer has seen it go.
	attempt := func(end func(*client.Writer, context.CancelFunc) error) {
		t.Helper()
		ringtest.Eventually(t, func() error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			w, err := cluster.Append(ctx, dir+"/f")
			ringtest.Must(t, err)
			defer w.Abort()
			if _, err := w.Write(more); err != nil {
				return err
			}
			holds(old)
			return end(w, cancel)
		})
	}
	refused := func(err, want error) error {
		if errors.Is(err, want) {
			return nil
		}
		return fmt.Errorf("closing gave %w, not %w", err, want)
	}
	attempt(func(w *client.Writer, _ context.CancelFunc) error {
		w.Abort()
		return refused(w.Close(), fs.ErrClosed)
	})
	attempt(func(w *client.Writer, cancel context.CancelFunc) error {
		cancel()
		return refused(w.Close(), context.Canceled)
	})
	attempt(func(w *client.Writer, _ context.CancelFunc) error { return w.Close() })
	holds(append(old, more...))
}

func TestWriterReportsARefusal(t *testing.T) {
	cluster, dir := open(t)
	put(t, cluster, dir+"/f", nil, files.Options{})
	for name, want := range map[string]error{"/f": fs.ErrExist, "/no/parent": fs.ErrNotExist} {
		for _, size := range []int{0, 8 << 20} {
			w, err := cluster.Create(t.Context(), dir+name, files.Options{})
			if err == nil {
				_, err = w.Write(make([]byte, size))
				if closed := w.Close(); !errors.Is(closed, want) {
					t.Errorf("%s, %d bytes: Close gave %v after %v", name, size, closed, err)
				}
			}
			if !errors.Is(cmp.Or(err, want), want) {
				t.Errorf("%s, %d bytes: got %v, want %v", name, size, err, want)
			}
		}
	}
}
