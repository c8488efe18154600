package shell

import (
	"errors"
	"path"

	"github.com/starling/starling/ring/errs"
)

// destination is where a command puts its sources: into a directory that exists, or under a name of its own.
type destination struct{ item }

// splitLast parts the sources from the destination, which is "." if there is only one operand.
func splitLast(operands []string) (sources []string, last string) {
	if len(operands) == 1 {
		return operands, "."
	}
	return operands[:len(operands)-1], operands[len(operands)-1]
}

// destination takes a pattern too, if that has one match.
func (s *shell) destination(typed string) (destination, error) {
	it, _, err := s.place(typed, s.properties.root)
	if err == nil {
		err = it.blameLookUp(it.store.Prepare(s.ctx, it.Path))
	}
	if err != nil {
		return destination{}, err
	}
	items, err := s.expand(typed)
	if err != nil {
		return destination{}, err
	}
	if len(items) > 1 {
		return destination{}, it.blame(errors.New("too many matches"))
	}
	return destination{items[0]}, nil
}

// admit fails unless a destination can take so many sources.
func (s *shell) admit(to destination, sources int, overwrite bool) error {
	switch {
	case to.IsDir:
		return nil
	case sources > 1 && to.exists:
		return to.blame(errs.NotDirectory)
	case sources > 1:
		return to.blame(errs.NotFound)
	case !to.exists:
		return s.needParent(to.item)
	case !overwrite:
		return to.blame(errs.Exists)
	}
	return nil
}

// of returns the place that a source gets.
func (d destination) of(source item) item {
	if d.IsDir {
		return d.child(path.Base(source.Path))
	}
	return d.item
}

// checkApart keeps a tree from being copied or moved into itself.
func checkApart(source, target item) error {
	switch {
	case !source.root.sameStore(target.root) || !source.IsDir:
		return nil
	case source.is(target):
		return failf("`%s' to `%s': are identical", source.shown, target.uri())
	}
	for above := target; above.Path != "/"; {
		if above.Path = path.Dir(above.Path); source.is(above) {
			return failf("`%s' to `%s': is a subdirectory of itself", source.shown, target.shown)
		}
	}
	return nil
}
