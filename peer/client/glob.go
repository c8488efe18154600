package client

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

// Match is a path and what is there.
type Match struct {
	Path string
	files.Info
}

// Glob returns what a pattern matches, in order, and fails with errs.NotFound if that is nothing. A name that
// exists is never read as a pattern, and "dir/**" does not match dir.
func (c *Client) Glob(ctx context.Context, pattern string) ([]Match, error) {
	pattern = path.Clean(pattern)
	info, err := c.Stat(ctx, pattern)
	if err == nil {
		return []Match{{pattern, info}}, nil
	}
	if errs.KindOf(err) != errs.NotFound || !strings.ContainsAny(pattern, `*?[{\`) {
		return nil, err
	}
	// The pattern starts below the deepest directory that exists, whose own name may look like one.
	base, rest := pattern, ""
	for errs.KindOf(err) == errs.NotFound && base != "/" {
		base, rest = path.Dir(base), path.Join(path.Base(base), rest)
		_, err = c.Stat(ctx, base)
	}
	if path.Base(rest) == "**" {
		rest += "/*"
	}
	var matches []Match
	if err == nil && doublestar.ValidatePattern(rest) {
		err = doublestar.GlobWalk(tree{ctx, c, base}, rest, func(name string, found fs.DirEntry) error {
			described, err := found.Info()
			if err == nil {
				matches = append(matches, Match{path.Join(base, name), described.Sys().(files.Info)})
			}
			return err
		}, doublestar.WithFailOnIOErrors())
	}
	if err == nil && len(matches) == 0 {
		err = errs.NotFound.At(pattern)
	}
	slices.SortFunc(matches, func(a, b Match) int { return strings.Compare(a.Path, b.Path) })
	return matches, err
}

// tree is as much of an fs.FS as globbing needs.
type tree struct {
	ctx    context.Context
	client *Client
	root   string
}

func (tree) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (t tree) Stat(name string) (fs.FileInfo, error) {
	info, err := t.client.Stat(t.ctx, path.Join(t.root, name))
	return fileInfo{info}, missingIfFile(err)
}

func (t tree) ReadDir(name string) (entries []fs.DirEntry, err error) {
	for info, err := range t.client.List(t.ctx, path.Join(t.root, name)) {
		if err != nil {
			return nil, missingIfFile(err)
		}
		entries = append(entries, fs.FileInfoToDirEntry(fileInfo{info}))
	}
	return entries, nil
}

// missingIfFile lets a pattern pass over a file where it wants a directory.
func missingIfFile(err error) error {
	if errs.KindOf(err) == errs.NotDirectory {
		return fs.ErrNotExist
	}
	return err
}
