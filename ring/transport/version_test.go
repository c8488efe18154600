package transport

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/wire"
)

var newerHello = struct {
	Version int
	Claims  string
}{Protocol + 1, "of a new shape"}

var newerRefusal = fmt.Sprintf("it speaks protocol %d, and this build speaks %d", Protocol+1, Protocol)

func TestANewerCallerIsToldWhichProtocolIsSpoken(t *testing.T) {
	_, address := startNode(t, "secret")
	newer, _ := startNode(t, "secret")
	raw, err := OS{}.Dial(t.Context(), address)
	must(t, err)
	defer raw.Close()
	conn, err := newer.tls.SecureOutbound(t.Context(), raw)
	must(t, err)
	must(t, wire.Write(conn, newerHello))
	answer, err := readHello(conn)
	must(t, err)
	wantError(t, answer.Refusal.Err(), errs.Denied, newerRefusal)
	if answer.Version != Protocol || answer.Proof != nil {
		t.Errorf("the answer is %+v", answer)
	}
}

func TestANewerPeerIsRefused(t *testing.T) {
	newer, _ := startNode(t, "secret")
	listener, socket, err := OS{}.Listen(netip.MustParseAddrPort("127.0.0.1:0"))
	must(t, err)
	defer socket.Close()
	defer listener.Close()
	caller, _ := startNode(t, "secret")
	outcome := make(chan error, 1)
	go func() {
		_, err := Call[None, None]("test").Do(t.Context(), caller.At(identity.Address(listener.Addr().String())), None{})
		outcome <- err
	}()
	raw, err := listener.Accept()
	must(t, err)
	defer raw.Close()
	conn, err := newer.tls.SecureInbound(t.Context(), raw)
	must(t, err)
	_, err = readHello(conn)
	must(t, err)
	must(t, wire.Write(conn, newerHello))
	wantError(t, <-outcome, errs.Denied, newerRefusal)
}
