package web

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/routine"
)

func TestAConnectionPastTheLimitWaitsForAPlace(t *testing.T) {
	send := serve(t, defaultPatience, Route{Serve: consume})
	ask := request("GET /?delegation=" + token)
	var last net.Conn
	for range 1024 {
		// An answer shows that the port has heard from it, and will not close it to make room.
		last = send(ask)
		status(t, last)
	}
	waiting := send(ask)
	ringtest.Must(t, waiting.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := waiting.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("it did not wait: %v", err)
	}
	ringtest.Must(t, errors.Join(waiting.SetReadDeadline(time.Time{}), last.Close()))
	if got := status(t, waiting); got != http.StatusOK {
		t.Errorf("it got %d", got)
	}
}

func TestHowLongSilenceIsBorne(t *testing.T) {
	partial := func(path string) string { return request("PUT "+path+"?delegation="+token, "Content-Length: 2") + "x" }
	for name, c := range map[string]struct {
		sent string
		want time.Duration
	}{
		"in the headers":   {"GET / HTTP/1.1\r\n", 10 * time.Second},
		"between requests": {request("GET /?delegation=" + token), 90 * time.Second},
		"in a body":        {partial("/"), 30 * time.Second},
		"in a file":        {partial("/file"), 30 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			work := routine.NewGroup()
			defer work.Stop()
			near, far := net.Pipe()
			defer near.Close()
			readOrHangUp := func(w http.ResponseWriter, r *http.Request, c Caller) error {
				if consume(w, r, c) != nil {
					return far.Close()
				}
				return nil
			}
			routes := NewRoutes(work, authenticate, quiet)
			routes.Handle("/", Route{Serve: readOrHangUp})
			routes.Handle("/file", Route{Serve: readOrHangUp, Streams: true})
			go ServeConn(t.Context(), far, routes.ServeHTTP, quiet)
			_, err := io.WriteString(near, c.sent)
			ringtest.Must(t, err)
			began := time.Now()
			_, err = io.Copy(io.Discard, near)
			ringtest.Must(t, err)
			if waited := time.Since(began); waited != c.want {
				t.Errorf("%s it waited %s, not %s", name, waited, c.want)
			}
		})
	}
}
