package web

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/tokens"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/routine"
)

var (
	token    = string(ringtest.Secret.Token("id"))
	loopback = netip.MustParseAddrPort("127.0.0.1:0")
	quiet    = slog.New(slog.DiscardHandler)
)

func authenticate(_ context.Context, given identity.Token) (tokens.Caller, error) {
	if string(given) != token {
		return tokens.Caller{}, errs.Denied
	}
	return tokens.Caller{}, nil
}

// serve returns what sends the text of a request to a route at /, on a new connection.
func serve(t *testing.T, p patience, route Route) func(request string) net.Conn {
	work := routine.NewGroup()
	routes := NewRoutes(work, authenticate, quiet)
	routes.patience = p
	routes.Handle("/", route)
	server, err := Listen(config.Settings{HTTP: loopback}, quiet)
	ringtest.Must(t, err)
	ringtest.Must(t, server.Serve(routes, nil))
	t.Cleanup(func() { work.Stop(); server.Close() })
	return func(request string) net.Conn {
		conn, err := net.Dial("tcp", server.listener.Addr().String())
		ringtest.Must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		go func() { _, _ = io.WriteString(conn, request) }() // the server need not take it all
		return conn
	}
}

func request(line string, headers ...string) string {
	return line + " HTTP/1.1\r\n" + strings.Join(append(headers, "Host: peer"), "\r\n") + "\r\n\r\n"
}

func status(t *testing.T, conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	ringtest.Must(t, err)
	return response.StatusCode
}

func consume(_ http.ResponseWriter, r *http.Request, _ Caller) error {
	_, err := io.Copy(io.Discard, r.Body)
	return err
}

func TestAdmission(t *testing.T) {
	send := serve(t, defaultPatience, Route{Serve: consume})
	hadoops := tokens.HadoopString(identity.Token(token), tokens.Service{Address: "127.0.0.1:9870"})
	basic := func(pair string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
	}
	bearer := "Authorization: Bearer " + token
	large := strings.Repeat("x", maxBody+1)
	for name, c := range map[string]struct {
		request string
		want    int
	}{
		"plain":               {request("GET /?delegation=" + token), 200},
		"twice":               {request("GET /?delegation=" + token + "&delegation=" + token), 200},
		"read from a file":    {request("GET /?delegation=%EF%BB%BF" + token + "%0D%0A"), 200},
		"Hadoop's":            {request("GET /?Delegation=" + hadoops), 200},
		"Hadoop's, cut short": {request("GET /?delegation=" + hadoops[:40]), 401},
		"bearer":              {request("GET /", "Authorization: bearer "+token), 200},
		"password":            {request("GET /", basic("anyone:"+token)), 200},
		"wrong password":      {request("GET /", basic("ann:ann")), 401},
		"only a name":         {request("GET /?user.name=superuser"), 401},
		"another site's page": {request("POST /", bearer, "Sec-Fetch-Site: cross-site"), 403},
		"dots":                {request("GET /a/../b", bearer), 400},
		"a semicolon":         {request("GET /?offset=5;length=2", bearer), 400},
		"a bad escape":        {request("GET /?offset=5%", bearer), 400},
		"a resumed upload":    {request("PUT /", bearer, "Content-Length: 1", "Content-Range: bytes 3-3/4") + "x", 400},
		"two slashes":         {request("GET /a//b", bearer), 200},
		"63 KiB of headers":   {request("GET /", bearer, "Padding: "+large[:63<<10]), 200},
		"69 KiB of headers":   {request("GET /", bearer, "Padding: "+large[:69<<10]), 431}, // net/http allows 4 KiB more
		"long header":         {request("GET /", bearer, "Padding: "+large), 431},
		"largest body":        {request("PUT /", bearer, fmt.Sprint("Content-Length: ", maxBody)) + large[1:], 200},
		"long body":           {request("PUT /", bearer, "Content-Length: 1000000000000"), 413},
		"long chunk":          {request("PUT /", bearer, "Transfer-Encoding: chunked") + fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(large), large), 413},
	} {
		if got := status(t, send(c.request)); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestStallsAreEnded(t *testing.T) {
	const moment = 50 * time.Millisecond
	ended := make(chan error, 1)
	send := serve(t, patience{brief: time.Hour, stream: moment}, Route{Streams: true, Serve: func(w http.ResponseWriter, r *http.Request, c Caller) error {
		err := consume(w, r, c)
		for chunk := make([]byte, 1<<20); err == nil; {
			_, err = w.Write(chunk)
		}
		ended <- err
		return err
	}})
	for _, stalled := range []string{request("PUT /?delegation="+token, "Content-Length: 2") + "x", request("GET /?delegation=" + token)} {
		send(stalled)
		if err := <-ended; !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%.3s ended with %v", stalled, err)
		}
	}
	// A stranger's body is never read by a handler, and gets only the brief patience.
	send = serve(t, patience{brief: moment, stream: time.Hour}, Route{Streams: true, Serve: consume})
	_, err := io.Copy(io.Discard, send(request("PUT /", "Content-Length: 2")))
	ringtest.Must(t, err)
}

func TestWorkMayOutlastThePatienceForABody(t *testing.T) {
	const moment = 20 * time.Millisecond
	outcome := make(chan error, 1)
	send := serve(t, patience{brief: moment, stream: time.Hour}, Route{Serve: func(w http.ResponseWriter, r *http.Request, c Caller) error {
		err := errors.Join(consume(w, r, c), consume(w, r, c))
		routine.Wait(r.Context(), 5*moment, nil)
		outcome <- errors.Join(err, r.Context().Err())
		return nil
	}})
	send(request("PUT /?delegation="+token, "Content-Length: 1") + "x")
	ringtest.Must(t, <-outcome)
}
