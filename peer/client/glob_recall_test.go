package client_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

// countedTree counts its calls, and does not let /shut be listed.
type countedTree struct {
	memoryTree
	calls int
}

func (c *countedTree) Stat(ctx context.Context, name string) (files.Info, error) {
	c.calls++
	return c.memoryTree.Stat(ctx, name)
}

func (c *countedTree) List(ctx context.Context, dir string) iter.Seq2[files.Info, error] {
	if c.calls++; dir == "/shut" {
		return func(yield func(files.Info, error) bool) { yield(files.Info{}, errs.Forbidden) }
	}
	return c.memoryTree.List(ctx, dir)
}

func TestManyChoicesTakeFewCalls(t *testing.T) {
	choices := func(format string, count int) string {
		var all []string
		for i := range count {
			all = append(all, fmt.Sprintf(format, i))
		}
		return "{" + strings.Join(all, ",") + "}"
	}
	deep := "/in" + strings.Repeat("/a/b", 7)
	for _, c := range []struct {
		pattern string
		want    []string
	}{
		{"/in" + strings.Repeat("{/a,/b}", 14), []string{deep}},
		{"/in/" + choices("%d/x", 1000), []string{"/in/7/x", "/in/900/x"}},
		{"/in/" + choices("%d*/x", 1000), []string{"/in/7/x", "/in/900/x"}},
		{"/shut/" + choices("%d/x", 40), []string{"/shut/39/x"}},
	} {
		tree := &countedTree{memoryTree: memoryTree{fstest.MapFS{deep[1:]: {}, "in/7/x": {}, "in/900/x": {}, "shut/39/x": {}}}}
		matches, err := client.Glob(t.Context(), tree, c.pattern)
		var got []string
		for _, match := range matches {
			got = append(got, match.Path)
		}
		if err != nil || !slices.Equal(got, c.want) || tree.calls > 60 {
			t.Errorf("%.30s finds %q and %v in %d calls, and should find %q", c.pattern, got, err, tree.calls, c.want)
		}
	}
}
