package store

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

type cluster struct {
	*client.Client
	user     func() (files.User, error)
	makeHome func() error
}

// Cluster returns a cluster's files, for one command whose context is ctx.
func Cluster(ctx context.Context, peers *client.Client) Store {
	return cluster{
		Client:   peers,
		user:     sync.OnceValues(func() (files.User, error) { return peers.Whoami(ctx) }),
		makeHome: sync.OnceValue(func() error { return peers.MakeHome(ctx) }),
	}
}

func (c cluster) Host() string { return string(c.Addresses()[0]) }

func (c cluster) Home(context.Context) (string, error) {
	user, err := c.user()
	return user.Home(), err
}

func (c cluster) Prepare(ctx context.Context, path string) error {
	home, err := c.Home(ctx)
	if err != nil || !strings.HasPrefix(path+"/", home+"/") {
		return err
	}
	return c.makeHome()
}

func (c cluster) Open(ctx context.Context, file client.Match, offset, length int64) (io.ReadCloser, error) {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(c.GetRange(ctx, file.Info, offset, length, writer)) }()
	return reader, nil
}

func (c cluster) Grantable(_ context.Context, attributes files.Attributes) (files.Attributes, error) {
	user, err := c.user()
	if !user.Super {
		attributes.Owner = ""
		if !slices.Contains(user.Groups, attributes.Group) {
			attributes.Group = ""
		}
	}
	return attributes, err
}

func (c cluster) Replicated(ctx context.Context, path string) (bool, error) {
	var lost error
	totals, err := c.Fsck(ctx, api.FsckRequest{Path: path, Quick: true}, func(fsck.Progress) {})
	if totals.Missing+totals.Damaged > 0 {
		lost = errs.Corrupt.New("a block has no sound copy left")
	}
	return totals.UnderReplicated == 0, cmp.Or(err, lost)
}

func (c cluster) Space(ctx context.Context, _ string) (api.Space, error) { return c.Client.Space(ctx) }
