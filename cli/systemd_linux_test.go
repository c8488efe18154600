package cli_test

import (
	"crypto/rand"
	"net"
	"testing"
	"time"

	"github.com/starling/starling/peer/datadir"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/rig"
)

func TestSystemdIsToldOnceClientsCanFindThePeer(t *testing.T) {
	t.Parallel()
	socket := "@starling-" + rand.Text()
	systemd, err := net.ListenPacket("unixgram", socket)
	ringtest.Must(t, err)
	defer systemd.Close()
	p := rig.NewPeer(t, []string{"env", "NOTIFY_SOCKET=" + socket, binary(t)}, modest...)
	ringtest.Must(t, p.Start())

	ringtest.Must(t, systemd.SetReadDeadline(time.Now().Add(time.Minute)))
	message := make([]byte, 64)
	size, _, err := systemd.ReadFrom(message)
	ringtest.Must(t, err)
	if got, holder := string(message[:size]), datadir.Holder(p.Data()); got != "READY=1" || holder == 0 {
		t.Errorf("systemd was told %q, and clients find the process %d", got, holder)
	}
}
