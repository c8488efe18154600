// Package tokens keeps the ledger's word on who holds which token.
//
// A connection proves only that a token was once derived from the cluster's secret. What it is good for is read here
// for every call, so a revocation holds on all peers as soon as it returns. No token is stored.
package tokens

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

const maxGroups = 64

var table = ledger.Partition{Table: ledger.TableTokens}

// stored is a token's record.
type stored struct {
	api.TokenInfo
	// Issue tells which of the cluster's secrets the token was derived from.
	Issue []byte
}

// Tokens is safe for concurrent use.
type Tokens struct {
	ledger   *ledger.Ledger
	secret   identity.Secret
	issue    []byte
	grantKey []byte
	clock    routine.Clock
}

// New returns the tokens that a ledger holds.
func New(l *ledger.Ledger, secret identity.Secret, clock routine.Clock) *Tokens {
	return &Tokens{l, secret, secret.Derive("issue of tokens")[:8], secret.Derive("read grants"), clock}
}

// Create makes a token.
func (t *Tokens) Create(ctx context.Context, r api.TokenRequest) (api.NewToken, error) {
	for _, name := range append([]string{r.User}, r.Groups...) {
		if err := files.CheckPrincipal(name); err != nil {
			return api.NewToken{}, err
		}
	}
	switch {
	case r.User == files.System.Name:
		return api.NewToken{}, errs.Invalid.New("%s is the cluster's own name, and no token can have it", r.User)
	case len(r.Groups) > maxGroups:
		return api.NewToken{}, errs.Invalid.New("a token can have up to %d groups, not %d", maxGroups, len(r.Groups))
	case r.Lifetime < 0:
		return api.NewToken{}, errs.Invalid.New("a token cannot last %s", r.Lifetime)
	}
	info := api.TokenInfo{
		ID: identity.NewTokenID(), User: r.User, Groups: append([]string{}, r.Groups...), Created: t.clock(),
		Jobs: r.Jobs || r.Superuser, Superuser: r.Superuser,
	}
	if r.Lifetime > 0 {
		info.Expires = info.Created.Add(r.Lifetime)
	}
	return t.record(ctx, ledger.Txn{}, info)
}

func (t *Tokens) record(ctx context.Context, txn ledger.Txn, info api.TokenInfo) (api.NewToken, error) {
	txn.Put(table.Key(string(info.ID)), wire.Encode(stored{info, t.issue}))
	return api.NewToken{Token: t.secret.Token(info.ID), Info: info}, t.ledger.Commit(ctx, txn)
}

func (t *Tokens) decode(entry ledger.Entry) (api.TokenInfo, error) {
	record, err := wire.Decode[stored](entry.Value)
	record.Void = !slices.Equal(record.Issue, t.issue)
	return record.TokenInfo, err
}

func (t *Tokens) scan(ctx context.Context) (map[identity.TokenID]api.TokenInfo, error) {
	all := map[identity.TokenID]api.TokenInfo{}
	for entry, err := range t.ledger.Scan(ctx, table) {
		var info api.TokenInfo
		if err == nil {
			info, err = t.decode(entry)
		}
		if err != nil {
			return nil, err
		}
		all[info.ID] = info
	}
	return all, nil
}

// List describes the tokens that have not been revoked, oldest first.
func (t *Tokens) List(ctx context.Context) ([]api.TokenInfo, error) {
	all, err := t.scan(ctx)
	sorted := slices.SortedFunc(maps.Values(all), func(a, b api.TokenInfo) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	})
	return slices.DeleteFunc(sorted, func(info api.TokenInfo) bool { return orphaned(info, all) }), err
}

// Revoke ends a token for good.
func (t *Tokens) Revoke(ctx context.Context, id identity.TokenID) error {
	var txn ledger.Txn
	txn.Require(table.Key(string(id)), ledger.Present)
	txn.Delete(table.Key(string(id)))
	err := t.ledger.Commit(ctx, txn)
	if errs.KindOf(err) == errs.Conflict {
		return errs.NotFound.New("there is no token %.80q", id)
	}
	return err
}

// Caller is who has made a call.
type Caller struct {
	files.User
	MayRunJobs bool
}

// Identify fails with errs.Denied if the claims are of a token that is no longer valid.
func (t *Tokens) Identify(ctx context.Context, claims transport.Claims) (Caller, error) {
	if claims.Token == "" {
		user := files.System
		user.Name = cmp.Or(claims.User, user.Name)
		return Caller{user, true}, files.CheckPrincipal(user.Name)
	}
	return callerOf(t.valid(ctx, claims.Token))
}

// Authenticate is Identify for a token that was sent whole, as it is over HTTP.
func (t *Tokens) Authenticate(ctx context.Context, token identity.Token) (Caller, error) {
	return callerOf(t.Describe(ctx, token))
}

func callerOf(info api.TokenInfo, err error) (Caller, error) {
	if err != nil {
		return Caller{}, err
	}
	return Caller{files.User{Name: info.User, Groups: info.Groups, Super: info.Superuser}, info.Jobs}, nil
}

// Describe fails with errs.Denied unless the token is this cluster's and still valid.
func (t *Tokens) Describe(ctx context.Context, token identity.Token) (api.TokenInfo, error) {
	id, _ := token.Open()
	if !hmac.Equal([]byte(token), []byte(t.secret.Token(id))) {
		return api.TokenInfo{}, errs.Denied.New("wrong token")
	}
	return t.valid(ctx, id)
}

func (t *Tokens) valid(ctx context.Context, id identity.TokenID) (api.TokenInfo, error) {
	entry, err := t.ledger.Get(ctx, table.Key(string(id)))
	if err != nil {
		return api.TokenInfo{}, err
	}
	if !entry.Exists() {
		return api.TokenInfo{}, errs.Denied.New("the token has been revoked")
	}
	info, err := t.decode(entry)
	switch {
	case err != nil:
	case info.Void:
		err = transport.ErrRetiredSecret
	case t.expired(info):
		err = errs.Denied.New("the token expired at %s", info.Expires.UTC().Format(time.RFC3339))
	case info.Parent != "":
		_, err = t.valid(ctx, info.Parent)
	}
	return info, err
}

func (t *Tokens) expired(info api.TokenInfo) bool {
	return !info.Expires.IsZero() && t.clock().After(info.Expires)
}

// Grant returns what lets a user read some content through any peer. Like an open file, it outlasts a change of the
// file's mode. Content never changes, so it gives away nothing that the user could not have kept.
func (t *Tokens) Grant(user files.User, content block.Content) []byte {
	mac := hmac.New(sha256.New, t.grantKey)
	mac.Write(wire.Encode(user.Name))
	mac.Write(wire.Encode(content))
	return mac.Sum(nil)
}

// CheckGrant fails unless the user may read the content.
func (t *Tokens) CheckGrant(user files.User, content block.Content, grant []byte) error {
	if user.Super || hmac.Equal(grant, t.Grant(user, content)) {
		return nil
	}
	return errs.Forbidden.New("permission denied: %s may not read it", user.Name)
}
