package workload

import (
	"fmt"
	"path"
	"strings"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/simulate/report"
)

// The tangle is a few directories that clients keep moving into each other. Two crossed moves that both succeeded
// would make a cycle, and cut both off from the root.
const (
	tangleDir = "/tangle"
	knots     = 5
)

func (v visit) makeTangle() (err error) {
	for knot := 0; knot < knots && err == nil; knot++ {
		err = v.MkdirAll(v.ctx, fmt.Sprint(tangleDir, "/", knot))
	}
	return err
}

func (v visit) findKnots() (found []string, err error) {
	err = v.Walk(v.ctx, client.Match{Path: tangleDir, Info: files.Info{IsDir: true}}, func(knot client.Match) error {
		found = append(found, knot.Path)
		return nil
	})
	return found[1:], err
}

// cross moves two knots into each other at once, through two peers, or one back to the top.
func (v visit) cross() (string, error) {
	found, err := v.findKnots()
	if err != nil || len(found) == 0 {
		return "list " + tangleDir, err
	}
	a, b := found[v.random.IntN(len(found))], found[v.random.IntN(len(found))]
	running := v.world.Running()
	if strings.HasPrefix(a, b) || strings.HasPrefix(b, a) || len(running) == 0 {
		return "move " + a + " to the top", v.Rename(v.ctx, a, path.Join(tangleDir, path.Base(a)))
	}
	other, crossed := v.world.Client(running[v.random.IntN(len(running))]), make(chan error)
	go func() { crossed <- other.Rename(v.ctx, b, path.Join(a, path.Base(b))) }()
	if err = v.Rename(v.ctx, a, path.Join(b, path.Base(a))); <-crossed == nil {
		err = nil
	}
	return "move " + a + " and " + b + " into each other", err
}

func (v visit) checkTangle() error {
	found, err := v.findKnots()
	names := map[string]bool{}
	for _, knot := range found {
		names[path.Base(knot)] = true
	}
	if err == nil && (len(found) != knots || len(names) != knots) {
		v.recorder.Violate(report.History, fmt.Errorf("%d directories were moved about, and now there are %v", knots, found))
	}
	return err
}
