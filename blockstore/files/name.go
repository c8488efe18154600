package files

import (
	"path"
	"strings"

	"github.com/starling/starling/ring/errs"
)

// Limits in bytes. The first is that of local file systems, so that anything stored can be fetched.
const (
	MaxName = 255
	MaxPath = 8000
)

// MaxDepth is that of HDFS. Each name of a path can be one read of the ledger.
const MaxDepth = 1000

func checkName(name string) error {
	switch {
	case len(name) > MaxName:
		return errs.Invalid.New("%.40s...: a name of %d bytes is over the limit of %d", name, len(name), MaxName)
	case name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00"):
		return errs.Invalid.New("%q cannot be the name of a file", name)
	}
	return nil
}

func parse(name string) (r route, err error) {
	if len(name) > MaxPath {
		return r, errs.Invalid.New("%.40s...: a path of %d bytes is over the limit of %d", name, len(name), MaxPath)
	}
	if !path.IsAbs(name) {
		return r, errs.Invalid.New("%q is not an absolute path", name)
	}
	r.path = path.Clean(name)
	r.rest = strings.FieldsFunc(r.path, func(r rune) bool { return r == '/' })
	if len(r.rest) > MaxDepth {
		return r, errs.Invalid.New("%.40s...: a path of %d names is over the limit of %d", name, len(r.rest), MaxDepth)
	}
	for i := 0; i < len(r.rest) && err == nil; i++ {
		err = checkName(r.rest[i])
	}
	return r, err
}
