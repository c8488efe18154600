package webhdfs

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"path"
	"strings"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

var writeFailures = classes{errs.IsDirectory: alreadyExists, errs.NotDirectory: parentNotDirectory}

// receiveFailures include a body that breaks off.
var receiveFailures = classes{errs.IsDirectory: alreadyExists, errs.NotDirectory: parentNotDirectory, errs.Other: ioFailure}

// replication is zero if the request names none.
func (r *request) replication() int { return int(min(r.number("replication", 1, 0), math.MaxInt16)) }

func (r *request) create() error {
	flags := r.words("createflag", "CREATE", "OVERWRITE", "APPEND", "SYNC_BLOCK", "LAZY_PERSIST", "NEW_BLOCK", "NO_LOCAL_WRITE",
		"SHOULD_REPLICATE", "IGNORE_CLIENT_LOCALITY", "NO_LOCAL_RACK")
	options := files.Options{
		Layout:     block.Layout{BlockSize: r.number("blocksize", 1, 0), Replication: r.replication()},
		Overwrite:  r.flag("overwrite", false) || flags["OVERWRITE"],
		Existing:   len(flags) > 0 && !flags["CREATE"],
		Attributes: files.Attributes{Mode: r.mode(files.FileMode)},
	}
	parents := r.flag("createparent", true) && !options.Existing
	if r.bad != nil || !r.redirected() {
		return r.redirect()
	}
	if err := options.Layout.Or(r.tree.DefaultLayout()).Validate(); err != nil {
		return exception{ioFailure, err}
	}
	file, err := r.tree.Create(r.ctx, r.path, options)
	if errs.KindOf(err) == errs.NotFound {
		if err = r.prepare(r.path); err == nil && parents {
			err = r.makeParents()
		}
		if err == nil {
			file, err = r.tree.Create(r.ctx, r.path, options)
		}
	}
	if err != nil {
		return writeFailures.recast(err)
	}
	return r.receive(file, http.StatusCreated)
}

func (r *request) makeParents() error {
	return classes{errs.Exists: parentNotDirectory}.recast(r.tree.Mkdir(r.ctx, path.Dir(r.path), true))
}

func (r *request) append() error {
	if !r.redirected() {
		if _, err := r.tree.Stat(r.ctx, r.path); err != nil {
			return err
		}
		return r.redirect()
	}
	file, err := r.tree.Create(r.ctx, r.path, files.Options{Append: true, Existing: true})
	if err != nil {
		return writeFailures.recast(err)
	}
	return r.receive(file, http.StatusOK)
}

// receive commits the body if it arrives whole, and the token that it began with is still good.
func (r *request) receive(file *files.Writer, status int) error {
	shortfall, err := file.Receive(r.http.Body, func() error {
		_, err := r.Tokens.Authenticate(r.ctx, r.caller.Token)
		return err
	})
	if err != nil {
		return receiveFailures.recast(err)
	}
	if shortfall != (copies.Shortfall{}) {
		r.w.Header().Set("Starling-Warning", fmt.Sprintf("stored with %d of %d copies", shortfall.Copies, shortfall.Wanted))
	}
	r.w.WriteHeader(status)
	return nil
}

// truncate answers true, which says that the file is ready for more. HDFS may have a block to recover first.
func (r *request) truncate() error {
	size := r.number("newlength", 0, -1)
	if r.require(size >= 0, "newlength", "given"); r.bad != nil {
		return r.bad
	}
	return reply(r, "boolean", true, r.tree.Truncate(r.ctx, r.path, size))
}

func (r *request) concat() error {
	sources := each(strings.Split(r.text("sources"), ","), func(source string) string { return r.absolute("sources", source) })
	if r.bad != nil {
		return r.bad
	}
	return r.tree.Concat(r.ctx, r.path, sources)
}

func (r *request) setReplication() error {
	replication := cmp.Or(r.replication(), r.tree.DefaultLayout().Replication)
	if r.bad != nil {
		return r.bad
	}
	err := r.tree.SetReplication(r.ctx, r.path, replication)
	return r.verdict(classes{errs.Invalid: ioFailure}.recast(err), errs.NotFound, errs.IsDirectory)
}
