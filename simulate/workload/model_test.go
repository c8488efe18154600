package workload

import (
	"math"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/starling/starling/ring/errs"
)

func TestModel(t *testing.T) {
	type step struct {
		request
		reply
	}
	create := func(v value, refusal errs.Kind) step {
		return step{request{verb: verbCreate, value: v}, reply{refusal: refusal}}
	}
	list := func(seen ...value) step { return step{request{verb: verbList}, reply{seen: seen}} }
	rename, remove := step{request: request{verb: verbRename, to: 1}}, step{request: request{verb: verbRemove}}
	for name, test := range map[string]struct {
		steps []step
		legal bool
	}{
		"a rename":                    {[]step{create(5, 0), create(6, errs.Exists), rename, list(0, 5)}, true},
		"an unknown create, late":     {[]step{create(5, errs.Unknown), list(0), list(5)}, true},
		"an unknown create, never":    {[]step{create(5, errs.Unknown), list(0)}, true},
		"an unknown create, undone":   {[]step{create(5, errs.Unknown), list(5), list(0)}, false},
		"two creates":                 {[]step{create(5, 0), create(6, 0)}, false},
		"a refusal without cause":     {[]step{create(5, errs.Exists)}, false},
		"a rename that copies":        {[]step{create(5, 0), rename, list(5, 5)}, false},
		"a deleted file that returns": {[]step{create(5, 0), remove, list(5)}, false},
		"another tree":                {[]step{create(-5, 0), list(someTree), list(-6)}, false},
	} {
		var history []porcupine.Operation
		for i, s := range append(test.steps, step{request: request{verb: verbFinish}}) {
			op := porcupine.Operation{Input: s.request, Output: s.reply, Call: int64(2 * i), Return: int64(2*i + 1)}
			if s.refusal == errs.Unknown {
				op.Return = math.MaxInt64
			}
			history = append(history, op)
		}
		if porcupine.CheckOperations(arenaModel, history) != test.legal {
			t.Errorf("%s: the model should say %v", name, test.legal)
		}
	}
}
