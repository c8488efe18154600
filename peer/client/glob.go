package client

import (
	"context"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs/glob"
	"github.com/starling/starling/ring/errs"
)

// Match is a path and what is there.
type Match struct {
	Path string
	files.Info
}

// Lister is as much of a file system as a pattern needs. A Client is one.
type Lister interface {
	Stat(ctx context.Context, path string) (files.Info, error)
	List(ctx context.Context, dir string) iter.Seq2[files.Info, error]
}

// Glob is the function of that name, on the cluster's files.
func (c *Client) Glob(ctx context.Context, pattern string) ([]Match, error) {
	return Glob(ctx, c, pattern)
}

// Glob returns what an absolute pattern matches, in order, and fails with errs.NotFound if that is nothing. The
// patterns are Hadoop's: *, ?, [a-z], [^a], {a,b} and \, where no wildcard matches a slash. A name that exists is
// never read as a pattern.
func Glob(ctx context.Context, tree Lister, pattern string) ([]Match, error) {
	pattern = path.Clean(pattern)
	info, err := tree.Stat(ctx, pattern)
	if err == nil {
		return []Match{{pattern, info}}, nil
	}
	if !glob.IsPattern(pattern) || !absent(err) {
		return nil, err
	}
	if err := glob.Check(pattern); err != nil {
		return nil, err
	}
	g := globber{ctx: ctx, tree: newRecall(tree)}
	for choice := range glob.Spread(pattern) {
		if err := g.descend("/", strings.Split(path.Clean(choice), "/")[1:]); err != nil {
			return nil, err
		}
	}
	if len(g.matches) == 0 {
		return nil, errs.NotFound.At(pattern)
	}
	slices.SortFunc(g.matches, func(a, b Match) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(g.matches, func(a, b Match) bool { return a.Path == b.Path }), nil
}

// absent includes errs.Invalid, since a pattern may be longer than any name.
func absent(err error) bool {
	kind := errs.KindOf(err)
	return kind == errs.NotFound || kind == errs.NotDirectory || kind == errs.Invalid
}

type globber struct {
	ctx     context.Context
	tree    Lister
	matches []Match
}

func (g *globber) descend(dir string, elements []string) error {
	found := func(name string, info files.Info) error {
		if len(elements) == 1 {
			g.matches = append(g.matches, Match{path.Join(dir, name), info})
		} else if info.IsDir {
			return g.descend(path.Join(dir, name), elements[1:])
		}
		return nil
	}
	switch info, err := g.tree.Stat(g.ctx, path.Join(dir, elements[0])); {
	case err == nil:
		return found(elements[0], info)
	case !absent(err):
		return err
	case !glob.IsPattern(elements[0]):
		return nil
	}
	for info, err := range g.tree.List(g.ctx, dir) {
		if err == nil && glob.Match(elements[0], info.Name) {
			err = found(info.Name, info)
		}
		if err != nil && !absent(err) { // a directory may go while it is searched
			return err
		}
	}
	return nil
}
