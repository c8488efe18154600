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

type verb string

const (
	verbCreate    verb = "create" // a file, or a tree that is built aside and renamed into place
	verbOverwrite verb = "overwrite"
	verbAppend    verb = "append"
	verbTruncate  verb = "truncate" // to the size of the value
	verbConcat    verb = "concat"   // the slot to the end of another
	verbChmod     verb = "chmod"
	verbSetrep    verb = "setrep"
	verbRename    verb = "rename"
	verbReplace   verb = "replace"
	verbRemove    verb = "remove"
	verbTrash     verb = "trash"
	verbRead      verb = "read"
	verbList      verb = "list" // the directory whose first slot is given
	verbFinish    verb = "read everything from"
)

func (v verb) in(verbs ...verb) bool { return slices.Contains(verbs, v) }
func (v verb) hasTarget() bool       { return v.in(verbConcat, verbRename, verbReplace) }

type request struct {
	verb     verb
	slot, to slot
	value    value
}

type reply struct {
	// refusal is errs.Other if there was none.
	refusal errs.Kind
	seen    []sight // from the request's slot on
}

type arenaState struct {
	slots    [arenaSlots]value
	finished bool
}

// refusals lists the answers that a request may rightly get instead of success, and says whether it must get one.
func (s arenaState) refusals(r request) (kinds []errs.Kind, must bool) {
	refuse := func(kind errs.Kind, when bool) {
		if when {
			kinds = append(kinds, kind)
		}
	}
	here, there, is := s.slots[r.slot], s.slots[r.to], r.verb.in
	refuse(errs.NotFound, !here.exists() && !is(verbCreate, verbOverwrite, verbAppend, verbRead, verbList, verbFinish))
	refuse(errs.NotFound, !there.exists() && is(verbConcat))
	refuse(errs.Exists, here.exists() && is(verbCreate) || there.exists() && is(verbRename))
	refuse(errs.IsDirectory, here.isTree() && is(verbCreate, verbOverwrite, verbAppend, verbTruncate, verbConcat, verbSetrep))
	refuse(errs.IsDirectory, there.isTree() && is(verbConcat, verbReplace))
	refuse(errs.NotEmpty, there.isTree() && is(verbReplace))
	refuse(errs.Invalid, here.file && here.size < r.value.size && is(verbTruncate))
	must = len(kinds) > 0 || is(verbReplace) && here.isTree() && there.file
	// The two paths of a request are resolved one after the other, so a refusal may rest on either alone.
	refuse(errs.NotDirectory, there.file && is(verbReplace))
	return kinds, must
}

// step reports whether a local file system in this state could give the reply, and what it would hold afterwards.
// A change whose outcome is unknown never returns. If it did nothing, the checker is made to put it after the last
// read, since trying it at every other place too would cost exponential time.
func (s arenaState) step(r request, got reply) (bool, arenaState) {
	refusals, must := s.refusals(r)
	if must || got.refusal != errs.Other && got.refusal != errs.Unknown {
		return got.refusal == errs.Unknown && s.finished || slices.Contains(refusals, got.refusal), s
	}
	here, there := &s.slots[r.slot], &s.slots[r.to]
	switch r.verb {
	case verbFinish:
		s.finished = true
	case verbCreate, verbOverwrite:
		*here = r.value
	case verbAppend:
		*here = here.followedBy(r.value)
	case verbTruncate:
		*here = here.cutTo(r.value.size)
	case verbConcat:
		*there, *here = there.followedBy(*here), value{}
	case verbChmod:
		here.mode = r.value.mode
	case verbSetrep:
		here.replication = r.value.replication
	case verbRename, verbReplace:
		*there, *here = *here, value{}
	case verbRemove, verbTrash:
		*here = value{}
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
	switch {
	case r.verb.in(verbCreate, verbOverwrite, verbAppend, verbTruncate):
		return fmt.Sprintf("%s %s: %s", r.verb, r.slot, r.value)
	case r.verb.hasTarget():
		return fmt.Sprintf("%s %s to %s", r.verb, r.slot, r.to)
	case r.verb == verbList:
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
