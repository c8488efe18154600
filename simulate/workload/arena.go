package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/simulate/report"
)

const (
	// requestsPerArena includes those that fail.
	requestsPerArena = 48
	// maxInDoubt bounds the requests that are under way and the changes whose outcome is unknown, and so
	// the time to check them.
	maxInDoubt   = 10
	treeFiles    = 3
	checkTimeout = time.Minute
)

type arena struct {
	root string
	// metered puts a quota on the first directory, so that renames cross into and out of one.
	metered  bool
	requests int // guarded by the workload's lock
	inDoubt  atomic.Int64
	made     atomic.Bool

	mu      sync.Mutex
	history []porcupine.Operation
}

// nextArena also returns a number that is used once in that arena, from 2 up. The caller's request counts as in doubt.
func (w *Workload) nextArena() (*arena, int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	count := len(w.arenas)
	if count == 0 || w.arenas[count-1].requests == requestsPerArena || w.arenas[count-1].inDoubt.Load() >= maxInDoubt {
		w.arenas = append(w.arenas, &arena{root: fmt.Sprint("/arenas/", count), metered: count%2 == 1})
		w.untidy.Add(1)
	}
	a := w.arenas[len(w.arenas)-1]
	a.requests++
	a.inDoubt.Add(1)
	return a, 1 + a.requests
}

func (a *arena) path(s slot) string { return path.Join(a.root, s.String()) }

func (a *arena) dir(first slot) string { return path.Dir(a.path(first)) }

func (a *arena) make(v visit) error {
	if a.made.Load() {
		return nil
	}
	err := errors.Join(v.MkdirAll(v.ctx, a.dir(0)), v.MkdirAll(v.ctx, a.dir(namesPerDir)))
	if err == nil && a.metered {
		err = v.SetQuota(v.ctx, a.dir(0), ample)
	}
	if err == nil {
		a.made.Store(true)
	}
	return err
}

var verbs = []verb{
	verbCreate, verbCreate, verbCreate, verbOverwrite, verbOverwrite, verbOverwrite, verbAppend, verbAppend, verbTruncate, verbConcat,
	verbChmod, verbSetrep, verbRename, verbRename, verbRename, verbReplace, verbRemove, verbTrash, verbRead, verbRead, verbRead, verbList, verbList,
}

func (v visit) pickRequest(unique int) request {
	r := request{verb: verbs[v.random.IntN(len(verbs))], slot: slot(v.random.IntN(arenaSlots))}
	r.value = newFile(v.pickSize()/(2*requestsPerArena)*2*requestsPerArena + unique)
	switch r.verb {
	case verbCreate:
		if v.random.IntN(2) == 0 {
			r.value = value{tree: unique}
		}
	case verbChmod:
		r.value = value{mode: 0o400 | fs.FileMode(unique)}
	case verbSetrep:
		r.value = value{replication: 4 + v.random.IntN(2)} // fewer than three would not outlive the faults
	case verbConcat:
		r.to = r.slot/namesPerDir*namesPerDir + (r.slot+1+slot(v.random.IntN(namesPerDir-1)))%namesPerDir
	case verbRename, verbReplace:
		r.to = (r.slot + 1 + slot(v.random.IntN(arenaSlots-1))) % arenaSlots
	case verbList:
		r.slot = r.slot / namesPerDir * namesPerDir
	}
	return r
}

// contend makes one random request in the current arena.
func (v visit) contend() (string, error) {
	a, unique := v.nextArena()
	r := v.pickRequest(unique)
	what := fmt.Sprint(a.root, ": ", r)
	doubtful := false
	defer func() {
		if !doubtful {
			a.inDoubt.Add(-1)
		}
	}()
	err := a.make(v)
	if err == nil && r.verb == verbCreate && r.value.isTree() {
		err = a.buildTree(v, r.value)
	}
	if err != nil {
		return what, errs.Unavailable.New("%w", err)
	}
	err = a.record(v, r, func() ([]sight, error) { return a.perform(v, r) })
	doubtful = outcomeOf(err) == report.Unknown && !r.verb.in(verbRead, verbList)
	return what, err
}

func (a *arena) treePath(tree value) string { return fmt.Sprint(a.root, "/aside", tree.tree) }

func (a *arena) buildTree(v visit, tree value) error {
	inner := path.Join(a.treePath(tree), strconv.Itoa(tree.tree))
	var batch []files.SmallFile
	for i := range treeFiles {
		batch = append(batch, files.SmallFile{Name: strconv.Itoa(i), Data: content(1 + i)})
	}
	if err := v.MkdirAll(v.ctx, inner); err != nil {
		return err
	}
	refusals, _, err := v.PutBatch(v.ctx, inner, batch, files.Options{})
	return errors.Join(append(refusals, err)...)
}

// record adds a request to the history, unless it failed: by the client's contract, it then had no effect.
func (a *arena) record(v visit, r request, perform func() ([]sight, error)) error {
	op := porcupine.Operation{ClientId: int(v.peer), Input: r, Call: int64(v.recorder.Now() * 1e9)}
	seen, err := perform()
	op.Output, op.Return = reply{errs.KindOf(err), seen}, int64(v.recorder.Now()*1e9)
	switch outcome := outcomeOf(err); {
	case outcome == report.Failed, outcome == report.Unknown && r.verb.in(verbRead, verbList, verbFinish):
		return err
	case outcome == report.Unknown:
		op.Return = math.MaxInt64
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.history = append(a.history, op)
	return err
}

func (a *arena) perform(v visit, r request) (seen []sight, err error) {
	name, to := a.path(r.slot), a.path(r.to)
	switch r.verb {
	case verbRead:
		one, err := v.look(name)
		return []sight{one}, err
	case verbList:
		return v.list(path.Dir(name))
	case verbTruncate:
		err = v.Truncate(v.ctx, name, int64(r.value.size))
	case verbConcat:
		err = v.Concat(v.ctx, to, []string{name})
	case verbChmod:
		err = v.SetAttributes(v.ctx, name, files.Attributes{Mode: &r.value.mode})
	case verbSetrep:
		err = v.SetReplication(v.ctx, name, r.value.replication)
	case verbRename:
		err = v.Rename(v.ctx, name, to)
	case verbReplace:
		err = v.Replace(v.ctx, name, to)
	case verbRemove:
		err = v.Remove(v.ctx, name, true)
	case verbTrash:
		_, err = v.Trash(v.ctx, name, true)
	default:
		if r.value.isTree() {
			return nil, v.Rename(v.ctx, a.treePath(r.value), name)
		}
		options := files.Options{Overwrite: r.verb == verbOverwrite, Append: r.verb == verbAppend}
		_, err = v.Put(v.ctx, name, bytes.NewReader(content(r.value.size)), options)
	}
	return nil, err
}

func (a *arena) readFinally(v visit) error {
	return a.record(v, request{verb: verbFinish}, func() (seen []sight, err error) {
		seen = make([]sight, arenaSlots)
		for s := slot(0); s < arenaSlots && err == nil; s++ {
			seen[s], err = v.lookFinally(a.path(s))
		}
		if err != nil {
			err = errs.Unavailable.New("%w", err) // whatever it is, it is no answer of the model's
		}
		return seen, err
	})
}

func (w *Workload) checkHistory(ctx context.Context) error {
	for _, a := range w.arenas[w.tidiedArenas:] {
		w.checkArena(ctx, a)
	}
	return w.insist(ctx, visit.checkTangle)
}

func (w *Workload) checkArena(ctx context.Context, a *arena) {
	if err := w.insist(ctx, a.readFinally); err != nil { // what is known of it may still show why
		w.recorder.Violate(report.History, fmt.Errorf("%s cannot be read: %w", a.root, err))
		now := int64(w.recorder.Now() * 1e9)
		a.history = append(a.history, porcupine.Operation{Input: request{verb: verbFinish}, Output: reply{}, Call: now, Return: now})
	}
	switch result, info := porcupine.CheckOperationsVerbose(arenaModel, a.history, checkTimeout); result {
	case porcupine.Illegal:
		w.recorder.Violate(report.History, fmt.Errorf("%s: %s", a.root, describe(a.history, info)))
	case porcupine.Unknown:
		w.recorder.Violate(report.History, fmt.Errorf("%s: its history could not be checked in %s", a.root, checkTimeout))
	}
}
