package dashboard

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

// listSize is the entries on a page of a directory, whose rows are short.
const listSize = 4 * pageSize

type entry struct {
	files.Info
	Path string
}

// Trail is the directories between the root and the entry.
func (e entry) Trail() (trail []entry) {
	for dir := path.Dir(e.Path); dir != "/"; dir = path.Dir(dir) {
		trail = append(trail, entry{files.Info{Name: path.Base(dir)}, dir})
	}
	slices.Reverse(trail)
	return trail
}

type directoryView struct {
	entry
	Entries []entry
	// From is the name that the page starts at, and Next that of the next page.
	From, Next string
	Home       string
	Writable   bool
}

func (directoryView) template() string { return "directory" }

func pathIn(query url.Values) (string, error) {
	name := cmp.Or(query.Get("path"), "/")
	if !path.IsAbs(name) {
		return "", errs.Invalid.New("%.80q does not start with a slash", name)
	}
	return path.Clean(name), nil
}

func (v visit) files() (page, error) {
	name, err := pathIn(v.query)
	if err != nil {
		return page{}, err
	}
	info, err := v.tree.Stat(v.ctx, name)
	found := entry{info, name}
	switch {
	case errs.KindOf(err) == errs.NotFound && name == v.caller.Home(): // it is made by the first upload
		found.Name = v.caller.Name
		return page{Title: name, View: directoryView{entry: found, Home: name, Writable: true}}, nil
	case err != nil:
		return page{}, err
	case info.IsDir:
		return v.directory(found)
	}
	return page{Title: name, View: v.file(found)}, nil
}

// directory reads only the page that it shows.
func (v visit) directory(dir entry) (page, error) {
	d := directoryView{entry: dir, From: v.query.Get("from"), Home: v.caller.Home()}
	if len(d.From) > files.MaxName {
		return page{}, errs.Invalid.New("a name has up to %d bytes", files.MaxName)
	}
	for info, err := range v.tree.ListAfter(v.ctx, dir.Path, lastBefore(d.From)) {
		if err != nil {
			return page{}, err
		}
		if len(d.Entries) == listSize {
			d.Next = info.Name
			break
		}
		d.Entries = append(d.Entries, entry{info, path.Join(dir.Path, info.Name)})
	}
	d.Writable = v.tree.Access(v.ctx, dir.Path, files.Write|files.Execute) == nil
	return page{Title: dir.Path, View: d}, nil
}

// lastBefore returns the greatest name that sorts before another.
func lastBefore(name string) string {
	before := []byte(strings.TrimRight(name, "\x00"))
	if len(before) == 0 {
		return ""
	}
	before[len(before)-1]--
	return string(before) + strings.Repeat("\xff", files.MaxName-len(before))
}
