// Package process runs peers as real processes on loopback, for simulations, benchmarks and tests.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/starling/starling/peer/datadir"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

// Peer is a machine that runs "peer join". It is for one goroutine at a time.
type Peer struct {
	// Command is the peer binary, after any program that is to wrap it.
	Command []string
	// Dir holds the data directory and the log.
	Dir    string
	Secret identity.Secret
	// Address is picked by Start if it is empty.
	Address identity.Address
	// HTTP is where the peer serves it, by default on any free port of loopback.
	HTTP  identity.Address
	Flags []string

	process *os.Process
	exited  chan struct{}
	exit    error
}

// Data is the peer's data directory.
func (p *Peer) Data() string { return filepath.Join(p.Dir, "data") }

func (p *Peer) logFile() string { return filepath.Join(p.Dir, "log") }

// Log returns all that the peer has printed, over all its runs.
func (p *Peer) Log() string {
	log, _ := os.ReadFile(p.logFile()) // none before the first run
	return string(log)
}

// Ports are picked below the range that the system gives to outgoing connections, so that a peer finds its own
// still free when it restarts.
const firstPort, ports = 10_000, 20_000

// given holds the addresses that FreeAddress has returned. Their peers may be down for now.
var given sync.Map

// FreeAddress returns a loopback address on which nothing listens, and never the same one twice.
func FreeAddress() (address identity.Address, err error) {
	for range 64 {
		candidate := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(firstPort+rand.N(ports)))
		if _, taken := given.LoadOrStore(candidate, true); taken {
			continue
		}
		streams, packets, failure := transport.OS{}.Listen(candidate)
		if err = failure; err == nil {
			return identity.Address(candidate.String()), errors.Join(streams.Close(), packets.Close())
		}
	}
	return "", errors.Join(errors.New("found no free port"), err)
}

// Start launches the process, which on Linux dies with this one. Ready waits for it to serve.
func (p *Peer) Start(seeds ...identity.Address) (err error) {
	if p.Address == "" {
		if p.Address, err = FreeAddress(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(p.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	args := slices.Concat(p.Command[1:], []string{"join", "--data", p.Data(), "--listen", string(p.Address), "--http", string(cmp.Or(p.HTTP, "127.0.0.1:0"))}, p.Flags)
	for _, seed := range seeds {
		args = append(args, string(seed))
	}
	command := exec.Command(p.Command[0], args...)
	// The user's own settings must not reach this peer, and the user's own commands must not find it.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PEER_") })
	command.Env = append(command.Env, "PEER_SECRET="+string(p.Secret), "HOME="+p.Dir, "XDG_CACHE_HOME="+p.Dir)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, tied()
	started := make(chan error)
	go p.run(command, started)
	return <-started
}

// run keeps a thread for as long as the process lives, which is tied to it.
func (p *Peer) run(command *exec.Cmd, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := command.Start(); err != nil {
		started <- err
		return
	}
	p.process, p.exited = command.Process, make(chan struct{})
	defer close(p.exited)
	started <- nil
	p.exit = command.Wait()
}

// Ready returns once the peer is a member and serves clients, and fails if it exits first.
func (p *Peer) Ready(ctx context.Context) error {
	for datadir.Holder(p.Data()) != p.process.Pid {
		if !p.Running() {
			return fmt.Errorf("the peer at %s has exited:\n%s", p.Address, p.Log())
		}
		if !routine.Wait(ctx, 10*time.Millisecond, p.exited) {
			return fmt.Errorf("the peer at %s is not ready: %w", p.Address, context.Cause(ctx))
		}
	}
	return nil
}

// Running reports whether the process has been started and has not exited.
func (p *Peer) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.process != nil
	}
}

// Signal sends a signal, such as SIGSTOP, to a peer that is running.
func (p *Peer) Signal(signal syscall.Signal) error { return p.process.Signal(signal) }

// Wait returns how the process ended: nil for the exit code 0.
func (p *Peer) Wait(ctx context.Context) error {
	select {
	case <-p.exited:
		return p.exit
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Kill sends SIGKILL, unless the peer is not running, and waits.
func (p *Peer) Kill() {
	if p.process != nil {
		_ = p.process.Kill() // fails only if it has exited
		<-p.exited
	}
}
