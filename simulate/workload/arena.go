package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	treeFiles        = 3
	checkTimeout     = time.Minute
)

type arena struct {
	root string
	made atomic.Bool

	mu      sync.Mutex
	history []porcupine.Operation
}

// nextArena also returns a number that is used once in that arena, from 2 up.
func (w *Workload) nextArena() (*arena, int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.requests%requestsPerArena == 0 {
		w.arenas = append(w.arenas, &arena{root: fmt.Sprint("/arenas/", len(w.arenas))})
	}
	w.requests++
	return w.arenas[len(w.arenas)-1], 2 + w.requests%requestsPerArena
}

func (a *arena) path(s slot) string { return path.Join(a.root, s.String()) }

func (a *arena) make(v visit) error {
	for dir := slot(0); dir < arenaSlots && !a.made.Load(); dir += namesPerDir {
		if err := v.MkdirAll(v.ctx, path.Dir(a.path(dir))); err != nil {
			return err
		}
	}
	a.made.Store(true)
	return nil
}

func (v visit) pickRequest(unique int) request {
	r := request{slot: slot(v.random.IntN(arenaSlots)), value: value(v.pickSize()/requestsPerArena/2*2*requestsPerArena + unique)}
	switch choice := v.random.IntN(16); {
	case choice < 2:
		r.verb = verbCreate
	case choice < 3:
		r.verb, r.value = verbCreate, value(-unique)
	case choice < 6:
		r.verb = verbOverwrite
	case choice < 9:
		r.verb, r.to = verbRename, (r.slot+1+slot(v.random.IntN(arenaSlots-1)))%arenaSlots
	case choice < 11:
		r.verb = verbRemove
	case choice < 14:
		r.verb = verbRead
	default:
		r.verb, r.slot = verbList, r.slot/namesPerDir*namesPerDir
	}
	return r
}

// contend makes one random request in the current arena.
func (v visit) contend() (string, error) {
	a, unique := v.nextArena()
	r := v.pickRequest(unique)
	what := fmt.Sprint(a.root, ": ", r)
	err := a.make(v)
	if err == nil && r.verb == verbCreate && r.value.isTree() {
		err = a.buildTree(v, r.value)
	}
	if err != nil {
		return what, errs.Unavailable.New("%w", err)
	}
	return what, a.record(v, r, func() ([]value, error) { return a.perform(v, r) })
}

func (a *arena) treePath(tree value) string { return fmt.Sprint(a.root, "/aside", tree) }

func (a *arena) buildTree(v visit, tree value) error {
	inner := path.Join(a.treePath(tree), strconv.Itoa(int(tree)))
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
func (a *arena) record(v visit, r request, perform func() ([]value, error)) error {
	op := porcupine.Operation{ClientId: int(v.peer), Input: r, Call: int64(v.recorder.Now() * 1e9)}
	seen, err := perform()
	op.Output, op.Return = reply{errs.KindOf(err), seen}, int64(v.recorder.Now()*1e9)
	switch outcome := outcomeOf(err); {
	case outcome == report.Failed, outcome == report.Unknown && (r.verb == verbRead || r.verb == verbList || r.verb == verbFinish):
		return err
	case outcome == report.Unknown:
		op.Return = math.MaxInt64
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.history = append(a.history, op)
	return err
}

func (a *arena) perform(v visit, r request) (seen []value, err error) {
	name := a.path(r.slot)
	switch {
	case r.verb == verbRead:
		return v.look(name)
	case r.verb == verbList:
		return v.list(path.Dir(name))
	case r.verb == verbRename:
		err = v.Rename(v.ctx, name, a.path(r.to))
	case r.verb == verbRemove:
		err = v.Remove(v.ctx, name, true)
	case r.value.isTree():
		err = v.Rename(v.ctx, a.treePath(r.value), name)
	default:
		_, err = v.Put(v.ctx, name, bytes.NewReader(content(int(r.value))), files.Options{Overwrite: r.verb == verbOverwrite})
	}
	return nil, err
}

func valueOf(info files.Info) value {
	if info.IsDir {
		return someTree
	}
	return value(info.Content.Size())
}

// look also checks the bytes of a file, unless it is deleted before they can be read.
func (v visit) look(name string) ([]value, error) {
	info, err := v.Stat(v.ctx, name)
	if errs.KindOf(err) == errs.NotFound {
		return []value{nothing}, nil
	}
	if err == nil && !info.IsDir {
		_ = v.verify(name, info, content(int(info.Content.Size())))
	}
	return []value{valueOf(info)}, err
}

func (v visit) list(dir string) ([]value, error) {
	seen := make([]value, namesPerDir)
	for info, err := range v.List(v.ctx, dir) {
		if err != nil {
			return nil, err
		}
		if i, err := strconv.Atoi(info.Name); err == nil && i >= 0 && i < namesPerDir {
			seen[i] = valueOf(info)
		} else {
			v.recorder.Violate(report.History, fmt.Errorf("%s holds %q, which nobody made", dir, info.Name))
		}
	}
	return seen, nil
}

// finalValue reads all of what a name holds, and so can tell one tree from another.
func (v visit) finalValue(name string) (found value, err error) {
	count := 0
	err = v.walk(name, func(file string, info files.Info) error {
		if found = valueOf(info); file != name {
			tree, _ := strconv.Atoi(path.Base(path.Dir(file))) // a name that is no number fails the history
			found, count = value(tree), count+1
		}
		return v.verifyFinally(file, info, content(int(info.Content.Size())))
	})
	if errs.KindOf(err) == errs.NotFound {
		return nothing, nil
	}
	if err == nil && found <= nothing && count != treeFiles {
		v.recorder.Violate(report.Files, fmt.Errorf("the tree %s has %d of its %d files", name, count, treeFiles))
	}
	return found, err
}

func (a *arena) readFinally(v visit) error {
	return a.record(v, request{verb: verbFinish}, func() (seen []value, err error) {
		seen = make([]value, arenaSlots)
		for s := slot(0); s < arenaSlots && err == nil; s++ {
			seen[s], err = v.finalValue(a.path(s))
		}
		return seen, err
	})
}

func (w *Workload) checkHistory(ctx context.Context) error {
	for _, a := range w.arenas {
		if err := w.insist(ctx, a.readFinally); err != nil {
			return err
		}
		switch result, info := porcupine.CheckOperationsVerbose(arenaModel, a.history, checkTimeout); result {
		case porcupine.Illegal:
			w.recorder.Violate(report.History, fmt.Errorf("%s: %s", a.root, describe(a.history, info)))
		case porcupine.Unknown:
			w.recorder.Violate(report.History, fmt.Errorf("%s: its history could not be checked in %s", a.root, checkTimeout))
		}
	}
	return nil
}
