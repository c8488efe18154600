package shell

import (
	"cmp"
	"iter"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/cli/shell/store"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

// item is a path in a file system, and what is there if anything is.
type item struct {
	client.Match
	exists bool
	store  store.Store
	root   location // of the store, as it was named
	// shown is the path in the form in which it was typed: relative, absolute or with a scheme.
	shown string
}

// String is safe to print.
func (it item) String() string { return terminal.Printable(it.shown) }

// uri is the path in full, as Hadoop's messages give it.
func (it item) uri() string {
	if it.root.scheme == localScheme {
		return "file:" + it.Path
	}
	return it.root.prefix() + it.Path
}

func (it item) size() int64 { return it.Content.Size() }

// is reports whether two items are one entry, which on this machine may have several names.
func (it item) is(other item) bool {
	if !it.root.sameStore(other.root) {
		return false
	}
	return it.Path == other.Path || it.root.scheme == localScheme && disk.SameFile(it.Path, other.Path)
}

// child returns the place of a name in a directory, without looking at what is there.
func (it item) child(name string) item {
	child := item{Match: client.Match{Path: path.Join(it.Path, name)}, store: it.store, root: it.root, shown: name}
	if it.shown != "." {
		child.shown = strings.TrimSuffix(it.shown, "/") + "/" + name
	}
	return child
}

func (it item) parent() item {
	parent := item{Match: client.Match{Path: path.Dir(it.Path)}, store: it.store, root: it.root}
	parent.shown = parent.uri()
	return parent
}

func missing(err error) bool {
	return errs.KindOf(err) == errs.NotFound || errs.KindOf(err) == errs.NotDirectory
}

// look finds out what is at an item's path, if anything.
func (s *shell) look(it item) (_ item, err error) {
	it.Info, err = it.store.Stat(s.ctx, it.Path)
	if it.exists = err == nil; missing(err) {
		err = nil
	}
	return it, it.blameLookUp(err)
}

// place resolves a typed path, without looking at what is there. show gives other paths the same form.
func (s *shell) place(typed string, fallback location) (it item, show func(string) string, err error) {
	l, err := locate(typed)
	if err != nil {
		return it, nil, err
	}
	it = item{store: store.Local, root: l, shown: typed}
	if l.scheme == "" {
		it.root = cmp.Or(fallback, location{scheme: clusterScheme})
	}
	if it.root.scheme == clusterScheme {
		it.store, err = s.cluster()
	} else if it.root.onS3() {
		it.store, err = s.bucket(it.root.host)
	}
	if err != nil {
		return it, nil, err
	}
	it.root.host = cmp.Or(it.root.host, it.store.Host())
	var home string
	if it.Path, home, err = l.absolute(s.ctx, it.store); err == nil && it.Path == home {
		err = it.store.Prepare(s.ctx, home)
	}
	return it, func(absolute string) string {
		if relative, err := filepath.Rel(home, absolute); home != "" && err == nil {
			return relative
		}
		return l.prefix() + absolute
	}, it.blameLookUp(err)
}

// literal resolves a path that is not a pattern, and that need not exist.
func (s *shell) literal(typed string) (item, error) {
	it, _, err := s.place(typed, s.properties.root)
	if err != nil {
		return it, err
	}
	return s.look(it)
}

// local is literal for a path that must be on this machine.
func (s *shell) local(typed string) (item, error) {
	if _, err := LocalPath(typed); err != nil {
		return item{}, err
	}
	it, _, err := s.place(typed, location{scheme: localScheme})
	if err != nil {
		return it, err
	}
	return s.look(it)
}

var escape = regexp.MustCompile(`(?s)\\(.)`)

// expand returns what a pattern matches. If that is nothing, it returns the one item that the pattern would name,
// which does not exist; but a pattern with a star names none, and fails.
func (s *shell) expand(typed string) ([]item, error) {
	it, show, err := s.place(typed, s.properties.root)
	if err != nil {
		return nil, err
	}
	matches, err := client.Glob(s.ctx, it.store, it.Path)
	if missing(err) && !strings.Contains(escape.ReplaceAllString(typed, ""), "*") {
		it, _, err = s.place(escape.ReplaceAllString(typed, "$1"), s.properties.root) // the home's own name has no escapes
		return []item{it}, err
	}
	items := make([]item, len(matches))
	for i, match := range matches {
		items[i] = item{Match: match, exists: true, store: it.store, root: it.root, shown: show(match.Path)}
	}
	return items, it.blameLookUp(err)
}

// one makes a function that resolves one path fit where patterns may be expanded.
func one(resolve func(string) (item, error)) func(string) ([]item, error) {
	return func(typed string) ([]item, error) {
		it, err := resolve(typed)
		if err != nil {
			return nil, err
		}
		return []item{it}, nil
	}
}

// gather resolves all operands before anything is done to one, and reports those that fail.
func (s *shell) gather(operands []string, resolve func(string) ([]item, error)) (all []item, err error) {
	for _, typed := range operands {
		items, err := resolve(typed)
		if err := s.note(err); err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

// each visits what the patterns match or would name, and reports the visits that fail.
func (s *shell) each(patterns []string, visit func(item) error) error {
	items, err := s.gather(patterns, s.expand)
	if err != nil {
		return err
	}
	return s.visitAll(items, visit)
}

func (s *shell) visitAll(items []item, visit func(item) error) error {
	for _, it := range items {
		if err := cmp.Or(s.note(it.blame(visit(it))), s.ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// existing makes a visit fail where there is nothing.
func existing(visit func(item) error) func(item) error {
	return func(it item) error {
		if !it.exists {
			return errs.NotFound
		}
		return visit(it)
	}
}

// onFile makes a visit fail for all but files.
func onFile(visit func(item) error) func(item) error {
	return existing(func(it item) error {
		if it.IsDir {
			return advised(errs.IsDirectory, "A pattern names the files in it: "+shellescape.Quote(it.child("*").shown))
		}
		return visit(it)
	})
}

// children yields a directory's entries in the order of their names. An error is the last thing that it yields.
func (s *shell) children(dir item) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		for info, err := range dir.store.List(s.ctx, dir.Path) {
			child := dir.child(info.Name)
			child.Info, child.exists = info, true
			if err == nil && (info.Name != path.Base(child.Path) || path.Dir(child.Path) != dir.Path) {
				err = errs.Invalid.New("%q cannot be the name of an entry", info.Name)
			}
			if !yield(child, dir.blame(err)) || err != nil {
				return
			}
		}
	}
}

// eachChild visits a directory's entries, and reports the visits that fail.
func (s *shell) eachChild(dir item, visit func(item) error) error {
	for child, err := range s.children(dir) {
		if err == nil {
			err = s.note(child.blame(visit(child)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// walk visits an item and then all that is under it. It does not go through the links that it finds.
func (s *shell) walk(it item, visit func(item) error) error {
	if err := visit(it); err != nil || !it.IsDir {
		return err
	}
	return s.eachChild(it, func(child item) error {
		if store.IsLink(child.Info) {
			return visit(child)
		}
		return s.walk(child, visit)
	})
}

// orHome is for the commands that need no path.
func orHome(operands []string) []string {
	if len(operands) == 0 {
		return []string{"."}
	}
	return operands
}
