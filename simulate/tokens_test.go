package simulate_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/transport"
)

func (l *lab) user(request api.TokenRequest) (*client.Client, identity.Token) {
	token, _, err := l.CreateToken(l.t.Context(), request)
	must(l.t, err)
	c := l.connect(client.Config{Token: token, User: "someone-else"})
	must(l.t, c.MakeHome(l.t.Context()))
	return c, token
}

func TestTokens(t *testing.T) {
	l := newLab(t, 3, nil)
	for name, test := range map[string]func(*testing.T, *lab){
		"reads": testTokenReads, "jobs": testTokenJobs, "methods": testTokenMethods, "end": testTokenEnds,
	} {
		t.Run(name, func(t *testing.T) { test(t, l) })
	}
}

var private = files.Attributes{Mode: new(fs.FileMode(0o600))}

func testTokenReads(t *testing.T, l *lab) {
	ann, _ := l.user(api.TokenRequest{User: "ann"})
	bob, _ := l.user(api.TokenRequest{User: "bob"})
	ctx := t.Context()
	must(t, errors.Join(put(t, ann, "/user/ann/diary", []byte("dear")), put(t, ann, "/user/ann/news", []byte("news"))))
	must(t, ann.SetAttributes(ctx, "/user/ann/diary", private))
	own, err := ann.Stat(ctx, "/user/ann/diary")
	if must(t, errors.Join(err, ann.Get(ctx, own, io.Discard))); own.Owner != "ann" {
		t.Errorf("the file belongs to %s", own.Owner)
	}
	if _, err := get(t, bob, "/user/ann/diary"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("reading another's private file gave %v", err)
	}
	// The peers refuse, and not just the client.
	swapped, err := bob.Stat(ctx, "/user/ann/news")
	must(t, errors.Join(err, bob.Get(ctx, swapped, io.Discard)))
	swapped.Content = own.Content
	wantKind(t, "a grant for other content", bob.Get(ctx, swapped, io.Discard), errs.Forbidden)
	wantKind(t, "another user's grant", bob.Get(ctx, own, io.Discard), errs.Forbidden)
}

func testTokenJobs(t *testing.T, l *lab) {
	cy, _ := l.user(api.TokenRequest{User: "cy", Jobs: true})
	di, _ := l.user(api.TokenRequest{User: "di"})
	ctx := t.Context()
	must(t, errors.Join(put(t, cy, "/user/cy/in", []byte("a b")), put(t, di, "/user/di/in", []byte("c")), di.SetAttributes(ctx, "/user/di/in", private)))
	submit := func(c *client.Client, input, output string) error {
		_, err := c.Submit(ctx, jobs.Spec{Name: "sort", Inputs: []string{input}, Output: output, Overwrite: true})
		return err
	}
	wantKind(t, "a job without the right", submit(di, "/user/di/in", "/user/di/out"), errs.Forbidden)
	wantKind(t, "an unreadable input", submit(cy, "/user/di/in", "/user/cy/out"), errs.Forbidden)
	wantKind(t, "an unreadable input in a directory", submit(cy, "/user/di", "/user/cy/out"), errs.Forbidden)
	wantKind(t, "an output in another's home", submit(cy, "/user/cy/in", "/user/di/out"), errs.Forbidden)
	wantKind(t, "an output over another's file", submit(cy, "/user/cy/in", "/user/di/in"), errs.Exists)
	wantKind(t, "an output over another's directory", submit(cy, "/user/cy/in", "/user/di"), errs.Forbidden)

	newcomer, _, err := l.CreateToken(ctx, api.TokenRequest{User: "homeless", Jobs: true})
	must(t, errors.Join(err, submit(l.connect(client.Config{Token: newcomer}), "/user/cy/in", "/user/homeless/out")))

	must(t, submit(cy, "/user/cy/in", "/user/cy/out"))
	own, err := cy.Jobs(ctx)
	must(t, err)
	job, err := cy.Wait(ctx, own[0].ID, nil)
	must(t, err)
	if part, err := cy.Stat(ctx, "/user/cy/out/part-r-00000"); err != nil || job.State != cluster.Succeeded || part.Owner != "cy" {
		t.Errorf("the job %+v made %+v: %v", job, part, err)
	}
	_, err = di.Job(ctx, job.ID)
	wantKind(t, "another's job", err, errs.Forbidden)
	if seen, err := di.Jobs(ctx); err != nil || len(seen) > 0 {
		t.Errorf("another user lists %+v: %v", seen, err)
	}
}

func testTokenMethods(t *testing.T, l *lab) {
	ed, token := l.user(api.TokenRequest{User: "ed", Jobs: true})
	key, err := identity.NewKey()
	must(t, err)
	node, err := transport.New(transport.Config{Network: l.network.Plug(0), Key: key, Token: token, Log: ringtest.Log(t)})
	must(t, err)
	defer node.Close()
	for _, method := range []string{
		"ring.card", "gossip", "ledger.request", "consensus.messages", "blocks.get", "blocks.put", "repair.offer", "tasks.run", "tasks.fetch",
		"writes.released", "peer.report", string(api.ClusterStatus), string(api.Leave), string(api.RemovePeer), string(api.Recover),
		string(api.CreateToken), string(api.ListTokens), string(api.RevokeToken),
	} {
		_, err := transport.Call[transport.None, transport.None](method).Do(t.Context(), node.At(l.addresses()[0]), transport.None{})
		wantKind(t, method, err, errs.Forbidden)
	}
	wantKind(t, "setting a quota", ed.SetQuota(t.Context(), "/user/ed", files.QuotaChange{}), errs.Forbidden)

	id, secret := token.Open()
	for what, wrong := range map[string]client.Config{
		"a token's secret as the cluster's": {Secret: secret},
		"a token of another cluster":        {Token: identity.Secret("another").Token(id)},
		"a token that was never made":       {Token: ringtest.Secret.Token(identity.NewTokenID())},
	} {
		_, err := l.connect(wrong).Whoami(t.Context())
		wantKind(t, what, err, errs.Denied)
	}
}

// revoking reads like a short file, and calls revoke before it ends.
type revoking struct{ revoke func() }

func (r revoking) Read([]byte) (int, error) { r.revoke(); return 0, io.EOF }

func testTokenEnds(t *testing.T, l *lab) {
	ctx := t.Context()
	flo, token := l.user(api.TokenRequest{User: "flo"})
	id, _ := token.Open()
	body := io.MultiReader(strings.NewReader(strings.Repeat("x", 8<<20)), revoking{func() { must(t, l.RevokeToken(context.WithoutCancel(ctx), id)) }})
	_, err := flo.Put(ctx, "/user/flo/late", body, files.Options{})
	wantKind(t, "an upload that outlasts its token", err, errs.Denied)
	_, err = flo.Stat(ctx, "/")
	wantKind(t, "a revoked token", err, errs.Denied)
	_, err = l.Stat(ctx, "/user/flo/late")
	wantKind(t, "its file", err, errs.NotFound)

	gus, _ := l.user(api.TokenRequest{User: "gus", Lifetime: time.Hour})
	l.ahead.Add(int64(time.Hour))
	_, err = gus.Stat(ctx, "/")
	wantKind(t, "an expired token", err, errs.Denied)
}
