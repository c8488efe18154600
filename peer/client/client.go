// Package client is the Go client of a Starling cluster. It needs to reach only one peer, and turns to another
// when that is safe.
//
// Paths are absolute. Errors have a kind from package errs, and match fs.ErrNotExist and fs.ErrExist where those
// apply. After errs.Unknown a change may or may not have been made; after any other error it was not.
package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/transport"
)

// Config is what New needs.
type Config struct {
	// Addresses are tried in order.
	Addresses []identity.Address
	// Token makes the client its user, and goes before Secret, which makes it the superuser.
	Token  identity.Token
	Secret identity.Secret
	// User is the name that the superuser goes by: the owner of its new files, and whose home and trash it has.
	User string
	// Network is the operating system's if it is nil.
	Network transport.Network
}

// Client is safe for concurrent use.
type Client struct {
	node    *transport.Node
	network transport.Network

	mu        sync.Mutex
	addresses []identity.Address // the one that last failed is last
}

// New returns a client, which connects when it is first used.
func New(config Config) (*Client, error) {
	if len(config.Addresses) == 0 {
		return nil, errs.Invalid.New("a client needs the address of a peer")
	}
	if config.Network == nil {
		config.Network = transport.OS{}
	}
	key, err := identity.NewKey()
	if err != nil {
		return nil, err
	}
	node, err := transport.New(transport.Config{
		Network: config.Network, Key: key, Secret: config.Secret, Token: config.Token, User: config.User,
		Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	return &Client{node: node, network: config.Network, addresses: slices.Clone(config.Addresses)}, nil
}

// Close fails any calls that are under way.
func (c *Client) Close() { c.node.Close() }

// repeatable says whether a call may be made again when it is not known what became of it.
type repeatable bool

const (
	once      repeatable = false
	anyNumber repeatable = true
)

func transient(err error) bool {
	kind := errs.KindOf(err)
	return kind == errs.Unavailable || kind == errs.Unknown
}

// Addresses lists the peers that the client may turn to, in the order that it will try them.
func (c *Client) Addresses() []identity.Address {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.addresses)
}

// try calls peers until one can do the work.
func (c *Client) try(ctx context.Context, repeat repeatable, call func(transport.Endpoint) error) error {
	var failures error
	for _, address := range c.Addresses() {
		err := call(c.node.At(address))
		if !transient(err) {
			return err
		}
		if ctx.Err() == nil {
			c.demote(address)
		}
		if errs.KindOf(err) == errs.Unknown {
			failures = errors.Join(err, failures) // first, so that it sets the kind
			if !repeat {
				break
			}
		} else {
			failures = errors.Join(failures, err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	if ctx.Err() != nil && !errors.Is(failures, ctx.Err()) {
		return fmt.Errorf("%w: %w", failures, ctx.Err())
	}
	return failures
}

func (c *Client) demote(address identity.Address) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addresses = append(slices.DeleteFunc(c.addresses, func(a identity.Address) bool { return a == address }), address)
}

func call[Request, Reply any](ctx context.Context, c *Client, method transport.Call[Request, Reply], repeat repeatable, request Request) (reply Reply, err error) {
	err = c.try(ctx, repeat, func(to transport.Endpoint) (err error) {
		reply, err = method.Do(ctx, to, request)
		return err
	})
	return reply, err
}

// quickPatience is for calls that a healthy peer answers at once. TCP takes far longer to give up on a machine that
// has lost power.
const quickPatience = 4 * time.Second

// callQuickly is call for a question that the next peer can answer just as well.
func callQuickly[Request, Reply any](ctx context.Context, c *Client, method transport.Call[Request, Reply], request Request) (reply Reply, err error) {
	err = c.try(ctx, anyNumber, func(to transport.Endpoint) (err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, quickPatience, errs.Unknown.New("%s gave no answer in %s", to, quickPatience))
		defer cancel()
		reply, err = method.Do(ctx, to, request)
		return err
	})
	return reply, err
}

// Discover adds the cluster's live peers to those that the client may turn to.
func (c *Client) Discover(ctx context.Context) error {
	addresses, err := callQuickly(ctx, c, api.Addresses, transport.None{})
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, address := range addresses {
		if !slices.Contains(c.addresses, address) {
			c.addresses = append(c.addresses, address)
		}
	}
	return err
}

// Status describes the cluster.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return callQuickly(ctx, c, api.ClusterStatus, transport.None{})
}
