package task_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

func TestShapesThatNoJobHasAreRefused(t *testing.T) {
	generated := task.ShapesOf([]*jobs.Job{{Input: jobs.Input{Splitting: jobs.Generated, Maps: 1}}})
	changed := func(change func(*task.Shape)) []task.Shape {
		shape := generated[0]
		change(&shape)
		return []task.Shape{shape}
	}
	if err := task.CheckShapes(slices.Repeat(generated, jobs.MaxStages), 0); err != nil {
		t.Fatal(err)
	}
	for message, shapes := range map[string][]task.Shape{
		"256 stages, not 0":   nil,
		"256 stages, not 257": slices.Repeat(generated, jobs.MaxStages+1),
		"10000 reducers":      changed(func(s *task.Shape) { s.Reducers = jobs.MaxReducers + 1 }),
		"has no source":       changed(func(s *task.Shape) { s.Reads = nil }),
		"does not exist":      changed(func(s *task.Shape) { s.Reads = []task.Read{{IsStage: true}} }),
	} {
		if err := task.CheckShapes(shapes, 0); !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}
