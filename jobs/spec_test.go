package jobs_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/ring/errs"
)

func TestParse(t *testing.T) {
	registry := jobs.Registry{"grep": {Args: []string{"PATTERN"}}}
	spec, err := registry.Parse("grep", strings.Fields("x a b out"))
	want := jobs.Spec{Name: "grep", Args: []string{"x"}, Inputs: []string{"a", "b"}, Output: "out"}
	if err != nil || !reflect.DeepEqual(spec, want) {
		t.Errorf("got %+v, %v", spec, err)
	}
	for name, message := range map[string]string{"grep": "usage: grep PATTERN IN... OUT", "grip": "the jobs are grep"} {
		if _, err := registry.Parse(name, []string{"x", "out"}); !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got %v, want %q", name, err, message)
		}
	}
}
