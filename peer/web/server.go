package web

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/transport"
)

const (
	// headerTimeout keeps idle strangers from holding connections. It covers the TLS handshake too.
	headerTimeout = 10 * time.Second
	// idleTimeout outlasts a minute between scrapes.
	idleTimeout = 90 * time.Second
	// maxHeader has room for two of the longest paths, with every byte escaped.
	maxHeader = 64 << 10
	// maxConnections leaves descriptors and memory for the peer's own work. Further clients wait their turn.
	maxConnections = 1024
)

// Server is an HTTP port. It outlives a peer that restarts.
type Server struct {
	settings config.Settings
	log      *slog.Logger
	listener net.Listener
	server   *http.Server
	serving  sync.WaitGroup

	handler     atomic.Pointer[http.Handler]
	certificate *certificate // nil without TLS
}

// Listen takes the port. It speaks only TLS unless it is on loopback, and there too if the settings ask for it.
func Listen(settings config.Settings, log *slog.Logger) (*Server, error) {
	address := cmp.Or(settings.HTTP, config.DefaultHTTP)
	s := &Server{settings: settings, log: log}
	if (settings.HTTPCert == "") != (settings.HTTPKey == "") {
		return nil, errs.Invalid.New("--http-cert and --http-key go together")
	}
	if needsTLS(address.Addr(), settings) {
		s.certificate = &certificate{log: log}
	}
	if settings.HTTPCert != "" {
		if err := s.certificate.use(func() (tls.Certificate, error) { return loadCertificate(settings.HTTPCert, settings.HTTPKey) }); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	s.listener = transport.Limit(listener, maxConnections)
	if s.certificate != nil {
		// It offers no HTTP/2, which is slower for files and would let one connection hold many requests.
		s.listener = tls.NewListener(s.listener, &tls.Config{GetCertificate: s.certificate.get, NextProtos: []string{"http/1.1"}})
	}
	s.server = newServer(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load()).ServeHTTP(w, r) }, log)
	return s, nil
}

func newServer(handler http.HandlerFunc, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader, DisableGeneralOptionsHandler: true,
		ErrorLog: slog.NewLogLogger(serverLog{log.Handler()}, slog.LevelWarn),
	}
}

func needsTLS(ip netip.Addr, settings config.Settings) bool {
	return !ip.IsLoopback() || settings.HTTPAlwaysTLS || settings.HTTPCert != ""
}

// URL is the scheme and the address that it listens on.
func (s *Server) URL() string {
	if s.certificate != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Serve starts to answer, or changes the handler that does. Without a certificate of the operator's, the authority
// issues one.
func (s *Server) Serve(handler http.Handler, authority *Authority) error {
	if s.certificate != nil && s.settings.HTTPCert == "" {
		if err := s.certificate.use(func() (tls.Certificate, error) { return authority.issue(ownNames(s.settings), time.Now()) }); err != nil {
			return err
		}
	}
	if s.handler.Swap(&handler) == nil {
		s.serving.Go(func() { _ = s.server.Serve(s.listener) }) // it ends only with Close
	}
	return nil
}

// Close frees the port and ends its connections.
func (s *Server) Close() {
	_, _ = s.server.Close(), s.listener.Close() // the first closes the second, if it ever served
	s.serving.Wait()
}
