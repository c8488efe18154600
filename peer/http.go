package peer

import (
	"fmt"
	"net/http"
)

// ServeHTTP serves the peer's HTTP port.
func (p *Peer) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.routes.ServeHTTP(w, r) }

// /health answers 200 while this peer sees enough others to serve requests.
func (p *Peer) newRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		if view := p.Node.View(); len(view.Alive()) < view.Quorum() {
			http.Error(w, "too few peers are alive", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return routes
}
