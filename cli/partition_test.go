package cli_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/process"
	"github.com/starling/starling/simulate/rig"
)

// lan is network namespaces on one bridge, which has a namespace of its own. Nothing in them leads anywhere else.
type lan struct {
	t      *testing.T
	prefix string
}

func newLAN(t *testing.T, hosts int) lan {
	t.Helper()
	l := lan{t, fmt.Sprintf("starling-%d-", os.Getpid())}
	for _, tool := range []string{"ip", "nft"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("this needs Linux with iproute2 and nftables: %v", err)
		}
	}
	for host := range hosts + 1 {
		if output, err := exec.Command("ip", "netns", "add", l.namespace(host)).CombinedOutput(); err != nil {
			t.Skipf("this needs the right to make network namespaces: %s", output)
		}
		t.Cleanup(func() { ringtest.Must(t, exec.Command("ip", "netns", "delete", l.namespace(host)).Run()) })
	}
	for _, probe := range []string{"ip link add hub up type bridge", "nft add table inet probe"} {
		if output, err := l.command(0, strings.Fields(probe)...).CombinedOutput(); err != nil {
			t.Skipf("this needs a kernel with bridges and nftables: %s", output)
		}
	}
	for host := 1; host <= hosts; host++ {
		l.run(0, fmt.Sprintf("ip link add port%d up master hub type veth peer name eth0 netns %s", host, l.namespace(host)))
		l.run(host, "ip address add "+l.ip(host)+"/24 dev eth0")
		l.run(host, "ip link set eth0 up")
		l.run(host, "ip link set lo up")
		l.run(host, "nft add table inet faults ; add chain inet faults in { type filter hook input priority 0 ; }")
	}
	return l
}

func (l lan) namespace(host int) string { return fmt.Sprint(l.prefix, host) }
func (lan) ip(host int) string          { return fmt.Sprint("10.77.0.", host) }

func (l lan) command(host int, args ...string) *exec.Cmd {
	return exec.CommandContext(l.t.Context(), "ip", append([]string{"netns", "exec", l.namespace(host)}, args...)...)
}

func (l lan) run(host int, line string) {
	l.t.Helper()
	if output, err := l.command(host, strings.Fields(line)...).CombinedOutput(); err != nil {
		l.t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

func (l lan) drop(host int, match string) { l.run(host, "nft add rule inet faults in "+match+" drop") }
func (l lan) heal(host int)               { l.run(host, "nft flush chain inet faults in") }

func (l lan) peer(host int) *process.Peer {
	p := rig.NewPeer(l.t, []string{"ip", "netns", "exec", l.namespace(host), binary(l.t)}, modest...)
	p.Address = identity.Address(l.ip(host) + ":7946")
	return p
}

// try runs a client on a host, against that host's peer, and fails unless it succeeds or not as said and prints a pattern.
func (l lan) try(host int, succeeds bool, pattern, stdin, line string) error {
	client := l.command(host, append([]string{binary(l.t)}, strings.Fields(line)...)...)
	client.Env = []string{"PEER_ADDR=" + l.ip(host), "PEER_SECRET=" + string(ringtest.Secret), "GORACE=" + os.Getenv("GORACE")}
	client.Stdin = strings.NewReader(stdin)
	if output, err := client.CombinedOutput(); (err == nil) != succeeds || !regexp.MustCompile("(?s)"+pattern).Match(output) {
		return fmt.Errorf("on host %d, peer %s ended with %v, and should match %q:\n%s", host, line, err, pattern, output) //nolint:errorlint // err may be nil
	}
	return nil
}

func TestPartitionByFirewall(t *testing.T) {
	t.Parallel()
	l := newLAN(t, 4)
	founder := l.peer(1)
	ringtest.Must(t, founder.Start())
	for host := 2; host <= 3; host++ {
		ringtest.Must(t, l.peer(host).Start(founder.Address))
	}
	settled := func() error { return l.try(1, true, "3 of 3 peers alive. Any 1 can be lost[^:]*Settled", "", "status") }
	ringtest.Eventually(t, settled)
	ringtest.Must(t, l.try(1, true, "^$", "old", "fs put - /file"))

	for host := 2; host <= 3; host++ {
		l.drop(1, "ip saddr "+l.ip(host))
		l.drop(host, "ip saddr "+l.ip(1))
	}
	ringtest.Eventually(t, func() error { return l.try(2, true, "stored on 2 peers instead of 3", "new", "fs put -f - /file") })
	ringtest.Must(t, l.try(3, true, "^new$", "", "fs cat /file"))
	ringtest.Must(t, l.try(3, true, "wrote 1 line", "", "run wordcount /file /counts"))
	refusals := make(chan error)
	for _, line := range []string{"fs cat /file", "fs put - /minority"} {
		go func() { refusals <- l.try(1, false, "majority", "x", line) }()
	}
	ringtest.Must(t, errors.Join(<-refusals, <-refusals))

	for host := 1; host <= 3; host++ {
		l.heal(host)
	}
	ringtest.Eventually(t, settled)
	ringtest.Must(t, l.try(1, true, "^new\t1\n$", "", "fs cat /counts/part-*"))
	ringtest.Must(t, l.try(1, false, "No such file", "", "fs cat /minority"))
	ringtest.Must(t, l.try(1, true, "all healthy", "", "fsck"))

	for match, cause := range map[string]string{"udp dport 7946": "by TCP but not by UDP", "tcp dport 7946": "cannot reach this peer by TCP"} {
		l.drop(4, match)
		joiner := l.peer(4)
		ringtest.Must(t, joiner.Start(founder.Address))
		if err := joiner.Wait(t.Context()); err == nil || !strings.Contains(joiner.Log(), cause) {
			t.Errorf("with %s dropped, joining ended with %v:\n%s", match, err, joiner.Log())
		}
		l.heal(4)
	}
	ringtest.Eventually(t, settled)
}
