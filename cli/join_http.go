package cli

import (
	"errors"
	"log/slog"
	"net"

	"github.com/starling/starling/peer"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/web"
)

// httpPort is a peer's HTTP server, if it has one.
type httpPort struct {
	server *web.Server
	log    *slog.Logger
}

// listenForHTTP does without the default port if it is taken, as it is for the second peer on a machine.
func listenForHTTP(settings config.Settings, log *slog.Logger) (httpPort, error) {
	server, err := web.Listen(settings, log)
	if _, taken := errors.AsType[*net.OpError](err); taken && !settings.HTTP.IsValid() {
		log.Warn("serving no HTTP; choose another address with --http", "error", err)
		err = nil
	}
	return httpPort{server, log}, err
}

func (h httpPort) serve(p *peer.Peer) {
	if h.server == nil {
		return
	}
	if err := h.server.Serve(p, p.Authority); err != nil {
		h.log.Error("cannot serve HTTP", "error", err)
		return
	}
	h.log.Info("serving HTTP", "url", h.server.URL())
}

func (h httpPort) close() {
	if h.server != nil {
		h.server.Close()
	}
}
