package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/starling/starling/ring/errs"
)

// An arena is a few names in two directories, which clients fight over. Arenas are small and short-lived, because
// the cost of checking a history grows exponentially with its operations whose outcome is unknown.
const (
	arenaDirs   = 2
	namesPerDir = 3
	arenaSlots  = arenaDirs * namesPerDir
)

type slot int

// value is what a name holds: nothing, a file of that many bytes, or if negative, a tree. Each is used once.
type value int

const (
	nothing value = 0
	// someTree is how any tree looks from outside.
	someTree value = -1
)

func (v value) isTree() bool { return v < 0 }

func (v value) looksLike(seen value) bool { return v == seen || v.isTree() && seen == someTree }

type verb string

const (
	verbCreate    verb = "create" // a file, or a tree that is built aside and renamed into place
	verbOverwrite verb = "overwrite"
	verbRename    verb = "rename"
	verbRemove    verb = "remove"
	verbRead      verb = "read"
	verbList      verb = "list" // the directory whose first slot is given
	verbFinish    verb = "read everything after"
)

type request struct {
	verb     verb
	slot, to slot
	value    value
}

type reply struct {
	// refusal is errs.Other if there was none.
	refusal errs.Kind
	seen    []value // from the request's slot on
}

type arenaState struct {
	slots    [arenaSlots]value
	finished bool
}

// refusals lists the answers that a request may rightly get instead of success.
func (s arenaState) refusals(r request) (kinds []errs.Kind) {
	allow := func(kind errs.Kind, when bool) {
		if when {
			kinds = append(kinds, kind)
		}
	}
	allow(errs.NotFound, (r.verb == verbRename || r.verb == verbRemove) && s.slots[r.slot] == nothing)
	allow(errs.Exists, r.verb == verbCreate && s.slots[r.slot] != nothing || r.verb == verbRename && s.slots[r.to] != nothing)
	allow(errs.IsDirectory, (r.verb == verbCreate || r.verb == verbOverwrite) && s.slots[r.slot].isTree())
	return kinds
}

// step reports whether a local file system in this state could give the reply, and what it would hold afterwards.
// A change whose outcome is unknown never returns. If it did nothing, the checker is made to put it after the last
// read, since trying it at every other place too would cost exponential time.
func (s arenaState) step(r request, got reply) (bool, arenaState) {
	refusals := s.refusals(r)
	if len(refusals) > 0 || got.refusal != errs.Other && got.refusal != errs.Unknown {
		return got.refusal == errs.Unknown && s.finished || slices.Contains(refusals, got.refusal), s
	}
	switch r.verb {
	case verbFinish:
		s.finished = true
	case verbCreate, verbOverwrite:
		s.slots[r.slot] = r.value
	case verbRename:
		s.slots[r.to], s.slots[r.slot] = s.slots[r.slot], nothing
	case verbRemove:
		s.slots[r.slot] = nothing
	}
	return slices.EqualFunc(s.slots[r.slot:][:len(got.seen)], got.seen, value.looksLike), s
}

var arenaModel = porcupine.Model{
	Init: func() any { return arenaState{} },
	Step: func(state, input, output any) (bool, any) {
		return state.(arenaState).step(input.(request), output.(reply))
	},
}

func (s slot) dir() string    { return string(rune('a' + s/namesPerDir)) }
func (s slot) String() string { return fmt.Sprintf("%s/%d", s.dir(), s%namesPerDir) }

func (r request) String() string {
	switch r.verb {
	case verbCreate, verbOverwrite:
		return fmt.Sprintf("%s %s = %d", r.verb, r.slot, r.value)
	case verbRename:
		return fmt.Sprintf("%s %s to %s", r.verb, r.slot, r.to)
	case verbList:
		return fmt.Sprintf("%s %s", r.verb, r.slot.dir())
	}
	return fmt.Sprintf("%s %s", r.verb, r.slot)
}

// describe names the first operations that no order of the others can explain.
func describe(history []porcupine.Operation, info porcupine.LinearizationInfo) string {
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	var state arenaState
	for _, i := range longest {
		_, state = state.step(history[i].Input.(request), history[i].Output.(reply))
	}
	var stuck []string
	for i, op := range history {
		if got := op.Output.(reply); !slices.Contains(longest, i) && got.refusal != errs.Unknown && len(stuck) < 3 {
			answer := fmt.Sprint("ok ", got.seen)
			if got.refusal != errs.Other {
				answer = got.refusal.Error()
			}
			stuck = append(stuck, fmt.Sprintf("%q at %.3fs through peer %d gave %q", op.Input, float64(op.Call)/1e9, op.ClientId, answer))
		}
	}
	return fmt.Sprintf("it can be explained as far as %v, but then %s", state.slots, strings.Join(stuck, ", and "))
}
