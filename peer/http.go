package peer

import (
	"context"
	"fmt"
	"net/http"
	"net/http/pprof"
	"slices"
	"time"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/metrics"
	"github.com/starling/starling/peer/web"
	"github.com/starling/starling/peer/webhdfs"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/transport"
)

// ServeHTTP serves the peer's HTTP port.
func (p *Peer) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.routes.ServeHTTP(w, r) }

// serveHTTP is the list of routes.
func (p *Peer) serveHTTP() (err error) {
	if p.Authority, err = web.NewAuthority(p.Node.Secret(), p.Node.Cluster()); err != nil {
		return err
	}
	serveCall(p, api.Authority, func(session, transport.None) ([]byte, error) { return p.Authority.PEM(), nil })

	p.routes = web.NewRoutes(p.work, p.tokens.Authenticate, p.log)
	p.routes.Open("GET /health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	p.routes.Open("GET /ready", p.ready)
	webhdfs.Service{Node: p.Node, Store: p.Store, Tokens: p.tokens, Trash: p.trash, Space: p.space}.Mount(p.routes)
	figures := metrics.New(p.figures)
	p.routes.Observe = figures.Observe
	p.routes.Handle("GET /metrics", web.Route{Serve: web.Plain(figures)})
	for name, handler := range map[string]http.HandlerFunc{
		"": pprof.Index, "cmdline": pprof.Cmdline, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace,
	} {
		p.routes.Handle("/debug/pprof/"+name, web.Route{Serve: web.Plain(handler), Superuser: true})
	}
	return nil
}

// readyTimeout outlasts an election, and is within the patience of most probes.
const readyTimeout = 2 * time.Second

// ready answers 200 if this peer is one to send requests to. It tells a stranger no more than that.
func (p *Peer) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	reason := ""
	if view := p.Node.View(); len(view.Alive()) < view.Quorum() {
		reason = "too few peers are alive"
	} else if view.Leaving(p.Node.ID()) {
		reason = "the peer is leaving"
	} else if _, err := p.Store.Files.Stat(ctx, "/"); err != nil {
		reason = "the ledger does not answer"
	}
	if reason != "" {
		http.Error(w, reason, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (p *Peer) figures(ctx context.Context) (metrics.Figures, error) {
	view := p.Node.View()
	own, err := p.report(ctx, transport.None{})
	var self ring.Member // which it may have just ceased to be
	if i := slices.IndexFunc(view.Members, func(m ring.Member) bool { return m.ID == p.Node.ID() }); i >= 0 {
		self = view.Members[i]
	}
	return metrics.Figures{View: view, Self: p.describe(view, self, &own), Repair: own.Repair, Replicas: own.Shards}, err
}
