package link

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/starling/starling/jobs/sandbox"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/wire"
)

func TestAProgramTellsANewerPeerToHaveItBuiltAgain(t *testing.T) {
	peer, program := net.Pipe()
	defer peer.Close()
	greeted := make(chan *greeting, 1)
	go func() {
		defer program.Close()
		hello, _ := awaitGreeting(program) // an error shows as a missing answer
		greeted <- hello
	}()
	ringtest.Must(t, wire.Write(peer, struct {
		Version    int
		Assignment string
	}{Version + 1, "of a new shape"}))
	answer, err := wire.Read[report](peer)
	ringtest.Must(t, err)
	want := fmt.Sprintf("%v: the program speaks job protocol %d and the peer %d; build it", sandbox.ErrUnfit, Version, Version+1)
	if err := answer.Result.Failure.Err(); err == nil || !strings.Contains(err.Error(), want) || <-greeted != nil {
		t.Errorf("got %v, want %q and no attempt", err, want)
	}
}
