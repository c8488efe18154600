package client_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/transport"
)

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it cannot fail
	return content
}

func TestFileAgreesWithABytesReader(t *testing.T) {
	cluster, dir := open(t)
	content := noise(5*block.MinBlockSize + 17)
	put(t, cluster, dir+"/f", content, files.Options{Layout: block.Layout{BlockSize: block.MinBlockSize}})
	file, err := cluster.Open(t.Context(), dir+"/f")
	ringtest.Must(t, err)
	put(t, cluster, dir+"/f", []byte("a later version"), files.Options{Overwrite: true})

	twin, random := bytes.NewReader(content), rand.New(rand.NewPCG(1, 2))
	for step := range 300 {
		action, size, offset, whence := random.IntN(3), 1+random.IntN(100_000), random.Int64N(700_000)-300_000, random.IntN(3)
		do := func(r interface {
			io.ReadSeeker
			io.ReaderAt
		}) (data []byte, at int64, err error) {
			data, n := make([]byte, size), 0
			switch action {
			case 0:
				n, err = io.ReadFull(r, data)
			case 1:
				n, err = r.ReadAt(data, offset)
			case 2:
				at, err = r.Seek(offset, whence)
			}
			return data[:n], at, err
		}
		got, gotAt, gotErr := do(file)
		want, wantAt, wantErr := do(twin)
		if !bytes.Equal(got, want) || gotAt != wantAt || (gotErr == nil) != (wantErr == nil) || errors.Is(gotErr, io.EOF) != errors.Is(wantErr, io.EOF) {
			t.Fatalf("step %d, action %d: got %d bytes at %d and %v, want %d at %d and %v", step, action, len(got), gotAt, gotErr, len(want), wantAt, wantErr)
		}
	}
	ringtest.Must(t, file.Close())
	if _, err := file.Read(make([]byte, 1)); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a closed file gave %v", err)
	}
}

// countingNetwork counts the writes to its connections.
type countingNetwork struct {
	transport.OS
	writes *atomic.Int64
}

func (n countingNetwork) Dial(ctx context.Context, address identity.Address) (net.Conn, error) {
	conn, err := n.OS.Dial(ctx, address)
	return countingConn{conn, n.writes}, err
}

type countingConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func TestSmallReadsShareAStream(t *testing.T) {
	cluster, dir := open(t)
	const reads, size = 2000, 100
	put(t, cluster, dir+"/f", noise(reads*size), files.Options{})
	network := countingNetwork{writes: new(atomic.Int64)}
	counted, err := client.New(client.Config{Addresses: cluster.Addresses(), Secret: ringtest.Secret, Network: network})
	ringtest.Must(t, err)
	defer counted.Close()
	file, err := counted.Open(t.Context(), dir+"/f")
	ringtest.Must(t, err)
	defer file.Close()
	for range reads {
		_, err := io.ReadFull(file, make([]byte, size))
		ringtest.Must(t, err)
	}
	if writes := network.writes.Load(); writes == 0 || writes > reads/10 {
		t.Errorf("%d reads took %d messages", reads, writes)
	}
}

func TestReadThatIsCutOffIsNoEnd(t *testing.T) {
	cluster, dir := open(t)
	put(t, cluster, dir+"/f", noise(1000), files.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	file, err := cluster.Open(ctx, dir+"/f")
	ringtest.Must(t, err)
	defer file.Close()
	cancel()
	if read, err := io.ReadAll(file); !errors.Is(err, context.Canceled) {
		t.Errorf("read %d bytes, then %v", len(read), err)
	}
}
