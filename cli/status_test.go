package cli

import (
	"strings"
	"testing"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/ringtest"
)

func TestStatusOwnsUpToASilentPeer(t *testing.T) {
	var text strings.Builder
	peers := []api.PeerStatus{{State: api.Alive, Slots: 2}, {State: api.Alive}, {State: api.Dead}}
	ringtest.Must(t, printStatus(&text, api.Status{Peers: peers}))
	if !strings.Contains(text.String(), "2 of 3 peers alive. 1 of those did not answer") {
		t.Error(text.String())
	}
}
