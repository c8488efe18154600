package scenario

import (
	"fmt"
	"strings"
	"time"

	"github.com/starling/starling/ring/trace"
)

// Kind is a kind of fault. docs/simulation.md describes each.
type Kind string

// The kinds.
const (
	Kill       Kind = "kill"
	Crash      Kind = "crash"
	CrashAt    Kind = "crash-at"
	Restart    Kind = "restart"
	Move       Kind = "move"
	Pause      Kind = "pause"
	Die        Kind = "die"
	Wipe       Kind = "wipe"
	Rot        Kind = "rot"
	Partition  Kind = "partition"
	OneWay     Kind = "one-way"
	Flap       Kind = "flap"
	Loss       Kind = "loss"
	Delay      Kind = "delay"
	Duplicate  Kind = "duplicate"
	Slow       Kind = "slow"
	DiskErrors Kind = "disk-errors"
	FullDisk   Kind = "full-disk"
	Skew       Kind = "skew"
	Join       Kind = "join"
	Leave      Kind = "leave"
	Remove     Kind = "remove"
)

// traits says what a kind of fault takes and needs.
type traits struct {
	lasts    bool // takes "for"
	real     bool // can be done to real processes
	rate     float64
	by       time.Duration // the most that the seed picks, if the kind takes "by"
	everyone bool          // hits all peers unless it names some
}

var kinds = map[Kind]traits{
	Kill:       {lasts: true, real: true},
	Crash:      {lasts: true},
	CrashAt:    {lasts: true, everyone: true},
	Restart:    {lasts: true, real: true},
	Move:       {lasts: true, real: true},
	Pause:      {lasts: true, real: true},
	Die:        {real: true},
	Wipe:       {lasts: true, real: true},
	Rot:        {real: true, rate: 1},
	Partition:  {lasts: true},
	OneWay:     {lasts: true},
	Flap:       {lasts: true, by: 1500 * time.Millisecond},
	Loss:       {lasts: true, rate: 0.2, everyone: true},
	Delay:      {lasts: true, by: 150 * time.Millisecond, everyone: true},
	Duplicate:  {lasts: true, rate: 1, everyone: true},
	Slow:       {lasts: true, by: 200 * time.Millisecond},
	DiskErrors: {lasts: true, rate: 0.5},
	FullDisk:   {lasts: true},
	Skew:       {lasts: true, by: 12 * time.Hour},
	Join:       {real: true},
	Leave:      {real: true},
	Remove:     {real: true},
}

// Lasts reports whether a fault of this kind is undone after a while, as opposed to being one event.
func (k Kind) Lasts() bool { return kinds[k].lasts }

// Peer numbers a machine from 1. Those that join get the next numbers.
type Peer int

// Fault is one thing that happens to the cluster.
type Fault struct {
	At time.Duration `yaml:"at"`
	Do Kind          `yaml:"do"`
	// The seed picks those of the rest that the kind takes and that are left out, but for For.
	Peers []Peer `yaml:"peers,omitempty,flow"`
	// For is zero for a fault that lasts until all faults stop.
	For  time.Duration `yaml:"for,omitempty"`
	Rate float64       `yaml:"rate,omitempty"`
	By   time.Duration `yaml:"by,omitempty"`
	Step trace.Step    `yaml:"step,omitempty"`
	// Every repeats the fault until the run ends. A plan has each repeat as a fault of its own.
	Every time.Duration `yaml:"every,omitempty"`
}

// String leaves out the times.
func (f Fault) String() string {
	words := []string{string(f.Do)}
	if f.Step != "" {
		words = append(words, string(f.Step))
	}
	if len(f.Peers) > 0 {
		words = append(words, strings.ReplaceAll(strings.Trim(fmt.Sprint(f.Peers), "[]"), " ", ","))
	}
	if f.Rate != 0 {
		words = append(words, fmt.Sprintf("(%.0f%%)", 100*f.Rate))
	}
	if f.By != 0 {
		words = append(words, fmt.Sprintf("(%s)", f.By))
	}
	return strings.Join(words, " ")
}
