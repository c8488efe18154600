package world

import (
	"fmt"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/simulate/scenario"
)

// halt is a way to end a peer.
type halt uint8

const (
	terminate halt = iota
	kill
	cutPower
)

// stopPatience is how long a peer has to obey SIGTERM before it is killed, as a paused one must be.
const stopPatience = 5 * time.Second

// hardware is a machine, simulated or real. Its methods are for one goroutine at a time.
type hardware interface {
	address() identity.Address
	// start does not wait for the peer to serve.
	start(seeds []identity.Address) error
	// exited reports whether the peer that was last started has ended by itself, and why.
	exited() (bool, error)
	// halt returns once the machine can be started again.
	halt(how halt)
	pause() (resume func())
	// rot returns how many blocks it damaged.
	rot(share float64) (int, error)

	// The rest are for a machine that is halted.
	move() error
	wipe() error
	inspect(look func(kv.Store, disk.Disk) error) error
}

// BlockSize is small, so that small files have several blocks.
const BlockSize = 2 * block.ChunkSize

// settings are the defaults, but for sizes and waits that are cut down to suit a run of seconds.
func settings(plan scenario.Plan) config.Settings {
	s := config.Defaults()
	s.Shards, s.Cores, s.Memory, s.Layout.BlockSize = 4, 2, 128<<20, BlockSize
	s.RepairAfter, s.DeleteGrace, s.ScrubRate = plan.RepairAfter, time.Second, 64<<30
	if plan.Soak {
		s.Trash, s.History, s.ScrubRate = 20*time.Second, 30*time.Second, config.Defaults().ScrubRate
	}
	return s
}

func flags(s config.Settings) []string {
	return []string{
		fmt.Sprint("--shards=", s.Shards), fmt.Sprint("--cores=", s.Cores), fmt.Sprint("--memory=", s.Memory),
		fmt.Sprint("--block-size=", s.Layout.BlockSize), fmt.Sprint("--repair-after=", s.RepairAfter),
		fmt.Sprint("--delete-grace=", s.DeleteGrace), fmt.Sprint("--scrub-rate=", s.ScrubRate),
		fmt.Sprint("--trash=", s.Trash), fmt.Sprint("--history=", s.History),
	}
}
