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
	file, tree, none := newFile, func(id int) value { return value{tree: id} }, value{}
	do := func(verb verb, v value, refusal errs.Kind) step {
		return step{request{verb: verb, to: 1, value: v}, reply{refusal: refusal}}
	}
	create := func(v value, refusal errs.Kind) step { return do(verbCreate, v, refusal) }
	list := func(values ...value) (s step) {
		s.verb = verbList
		for _, v := range values {
			seen := sight{value: v}
			if seen.pieces = ""; v.file {
				seen.hash = v.sum()
			}
			s.seen = append(s.seen, seen)
		}
		return s
	}
	rename, remove, five := do(verbRename, none, 0), do(verbRemove, none, 0), create(file(5), 0)
	for name, test := range map[string]struct {
		steps []step
		legal bool
	}{
		"a rename":                    {[]step{five, create(file(6), errs.Exists), rename, list(none, file(5))}, true},
		"an unknown create, late":     {[]step{create(file(5), errs.Unknown), list(none), list(file(5))}, true},
		"an unknown create, never":    {[]step{create(file(5), errs.Unknown), list(none)}, true},
		"an unknown create, undone":   {[]step{create(file(5), errs.Unknown), list(file(5)), list(none)}, false},
		"two creates":                 {[]step{five, create(file(6), 0)}, false},
		"a refusal without cause":     {[]step{create(file(5), errs.Exists)}, false},
		"a rename that copies":        {[]step{five, rename, list(file(5), file(5))}, false},
		"a deleted file that returns": {[]step{five, remove, list(file(5))}, false},
		"another tree":                {[]step{create(tree(5), 0), list(tree(anyTree)), list(tree(6))}, false},
		"an append, cut short":        {[]step{five, do(verbAppend, file(6), 0), do(verbTruncate, file(7), 0), list(file(5).plus(6, 2))}, true},
		"an append at the wrong end":  {[]step{five, do(verbAppend, file(6), 0), list(file(6).followedBy(file(5)))}, false},
		"an unknown append, twice":    {[]step{five, do(verbAppend, file(6), errs.Unknown), list(file(5).plus(6, 6).plus(6, 6))}, false},
		"a tree in place of a file":   {[]step{five, rename, create(tree(6), 0), do(verbReplace, none, 0)}, false},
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
