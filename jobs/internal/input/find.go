// Package input finds a job's input files and reads their records.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/jobs/glob"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// lookups is how many calls to the storage are under way at once. Each is mostly a wait for the network.
const lookups = 16

// File is an entry and the path by which it was found. Its Canonical is always set.
type File struct {
	Path string
	storage.Entry
	// Source is that of jobs.Split.
	Source int
	// Depth is 0 for what an input names or matches, and 1 for what that holds.
	Depth int
	input int // the position of the one that led to it
}

// Split returns a range of f.
func (f File) Split(offset, length int64) task.Split {
	return task.Split{Path: f.Path, Ref: f.Ref, FileSize: f.Size, Offset: offset, Length: length, Source: f.Source}
}

func found(at string, entry storage.Entry) File {
	entry.Canonical = cmp.Or(entry.Canonical, at)
	return File{Path: at, Entry: entry}
}

// Stat returns what is at a path.
func Stat(ctx context.Context, in storage.Input, at string) (File, error) {
	entry, err := in.Stat(ctx, at)
	return found(storage.Clean(at), entry), err
}

// lookUp returns false if there is nothing at a path.
func lookUp(ctx context.Context, in storage.Input, at string) (File, bool, error) {
	file, err := Stat(ctx, in, at)
	// A pattern may be longer than any name.
	unnameable := glob.IsPattern(at) && (errors.Is(err, errs.Invalid) || errors.Is(err, syscall.ENAMETOOLONG))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errs.NotDirectory) || unnameable {
		return File{}, false, nil
	}
	return file, err == nil, err
}

// Options widen a search.
type Options struct {
	// Hidden also takes the names that start with "_" or ".".
	Hidden bool
	// Unlistable gives an unreadable file for a directory that the user may not list, where the search would fail.
	Unlistable bool
}

// Find returns the files and directories that inputs name or match, and all below them, in the order of the inputs and
// then of their paths. Some of the files may be unreadable.
func Find(ctx context.Context, in storage.Input, inputs []string, options Options) ([]File, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	f := &finder{ctx: ctx, in: in, group: group, options: options, matched: make([]bool, len(inputs))}
	for i, name := range inputs {
		group.Go(func() error { return f.resolve(i, name) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, name := range inputs {
		if !f.matched[i] {
			return nil, errs.NotFound.New("input %s does not exist, and matches nothing as a pattern", name)
		}
	}
	slices.SortFunc(f.files, func(a, b File) int { return cmp.Or(cmp.Compare(a.input, b.input), strings.Compare(a.Path, b.Path)) })
	return f.files, nil
}

type finder struct {
	ctx     context.Context
	in      storage.Input
	group   *errgroup.Group
	options Options

	mu      sync.Mutex
	files   []File
	matched []bool // by input
}

// search is the state of a walk on behalf of one input.
type search struct {
	input int
	// pattern is what a path must match, from where the walk began. It is empty below a match.
	pattern  string
	relative string
	depth    int // below the match
	// ancestors are canonical paths, by which a link that leads in a circle is known.
	ancestors []string
}

func (f *finder) resolve(input int, name string) error {
	file, exists, err := lookUp(f.ctx, f.in, name)
	switch {
	case err != nil:
		return fmt.Errorf("input: %w", err)
	case exists:
		return f.visit(file, search{input: input})
	case !glob.IsPattern(name):
		return errs.NotFound.New("input %s does not exist", name)
	}
	if err := glob.Check(name); err != nil {
		return fmt.Errorf("input %w", err)
	}
	// The pattern starts below the deepest directory that exists, whose own name may look like one.
	base, pattern := storage.Clean(name), ""
	for !exists && base != storage.Dir(base) {
		base, pattern = storage.Dir(base), path.Join(path.Base(base), pattern)
		if file, exists, err = lookUp(f.ctx, f.in, base); err != nil {
			return fmt.Errorf("input: %w", err)
		}
	}
	if !file.IsDir || !doublestar.ValidatePattern(pattern) {
		return nil
	}
	return f.walk(file, search{input: input, pattern: pattern})
}

func (f *finder) visit(file File, s search) error {
	if s.pattern == "" || glob.Match(s.pattern, s.relative) {
		f.add(file, s)
		s.pattern, s.depth = "", s.depth+1
	}
	if !file.IsDir || s.pattern != "" && !mayMatchBelow(s.pattern, s.relative) {
		return nil
	}
	return fork(f.group, func() error { return f.walk(file, s) })
}

func (f *finder) add(file File, s search) {
	file.input, file.Depth = s.input, s.depth
	f.mu.Lock()
	defer f.mu.Unlock()
	f.files, f.matched[s.input] = append(f.files, file), true
}

// fork runs work beside the caller if the group has room, and otherwise itself. A member of the group that waited
// for room could wait for ever.
func fork(group *errgroup.Group, work func() error) error {
	if group.TryGo(work) {
		return nil
	}
	return work()
}

func (f *finder) walk(dir File, s search) error {
	entries, err := f.in.List(f.ctx, dir.Path)
	if f.options.Unlistable && errors.Is(err, fs.ErrPermission) {
		dir.IsDir, dir.Unreadable = false, true
		f.add(dir, s)
		return nil
	}
	if err != nil {
		return fmt.Errorf("input: %w", err)
	}
	s.ancestors = append(slices.Clip(s.ancestors), dir.Canonical)
	for _, entry := range entries {
		child := found(storage.Join(dir.Path, entry.Name), entry)
		hidden := strings.HasPrefix(entry.Name, "_") || strings.HasPrefix(entry.Name, ".")
		if hidden && !f.options.Hidden || slices.Contains(s.ancestors, child.Canonical) {
			continue
		}
		below := s
		below.relative = path.Join(s.relative, entry.Name)
		if err := f.visit(child, below); err != nil {
			return err
		}
	}
	return nil
}

// mayMatchBelow reports whether pattern could match something inside dir.
func mayMatchBelow(pattern, dir string) bool {
	name, deeper, isDeeper := strings.Cut(dir, "/")
	for choice := range glob.SpreadFirst(pattern) {
		element, rest, more := strings.Cut(choice, "/")
		// An element is invalid by itself if the slash was escaped, or in a class.
		if strings.Contains(element, "**") || !doublestar.ValidatePattern(element) {
			return true
		}
		if more && glob.Match(element, name) && (!isDeeper || mayMatchBelow(rest, deeper)) {
			return true
		}
	}
	return false
}
