package dashboard

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/display"
	"github.com/starling/starling/peer/web"
	"github.com/starling/starling/ring/errs"
)

// download keeps the port's own policy, under which nothing runs even if a browser were to show it.
func (d *dashboard) download(w http.ResponseWriter, r *http.Request, caller web.Caller) error {
	name, err := pathIn(r.URL.Query())
	if err != nil {
		return err
	}
	tree := d.Store.Files.As(caller.User)
	info, err := tree.StatReadable(r.Context(), name)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": info.Name}))
	w.Header().Set("Content-Length", strconv.FormatInt(info.Content.Size(), 10))
	if r.Method == http.MethodHead {
		return nil
	}
	content := tree.Open(r.Context(), info.Content, 0, info.Content.Size())
	defer content.Close()
	return copies.Relay(w, content)
}

// destination is where an upload is to go.
type destination struct {
	tree    *files.Files
	path    string
	replace bool
	atHome  bool // which may not have been made yet
}

func (d *dashboard) destinationOf(r *http.Request, caller web.Caller) (destination, error) {
	query := r.URL.Query()
	dir, err := pathIn(query)
	name := query.Get("name")
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		err = cmp.Or(err, errs.Invalid.New("%.80q is not the name of a file", name))
	}
	return destination{d.Store.Files.As(caller.User), path.Join(dir, name), query.Has("replace"), dir == caller.Home()}, err
}

// checkUpload says whether an upload would be refused. A browser reads no reply until it has sent the whole file.
func (d *dashboard) checkUpload(_ http.ResponseWriter, r *http.Request, caller web.Caller) error {
	to, err := d.destinationOf(r, caller)
	if err != nil {
		return err
	}
	if _, err := to.tree.Stat(r.Context(), path.Dir(to.path)); to.atHome && errs.KindOf(err) == errs.NotFound {
		return nil
	}
	return to.tree.CheckPublish(r.Context(), to.path, to.replace)
}

// upload replies with a warning, or with nothing.
func (d *dashboard) upload(w http.ResponseWriter, r *http.Request, caller web.Caller) error {
	to, err := d.destinationOf(r, caller)
	if err == nil && to.atHome {
		err = to.tree.MakeHome(r.Context())
	}
	if err != nil {
		return err
	}
	file, err := to.tree.Create(r.Context(), to.path, files.Options{Overwrite: to.replace})
	if err != nil {
		return err
	}
	short, err := file.Receive(r.Body, func() error { return d.confirm(r, caller) })
	if err != nil {
		return err
	}
	w.WriteHeader(http.StatusCreated)
	if short.Wanted > 0 {
		fmt.Fprintf(w, "stored on %s instead of %d, for now", display.Plural(short.Copies, "peer"), short.Wanted)
	}
	return nil
}
