// Package program makes a job of a Go program, which "peer run ./PROGRAM IN... OUT" then ships and runs.
//
// The engine is linked into the program and runs in its process, so the job's functions are called as directly as a
// built-in's. A peer starts the program afresh for each task, confined, in a directory with the job's side files.
package program

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/jobs/internal/link"
	"github.com/starling/starling/ring/errs"
)

// Protocol is the version of what a program and a peer say to each other. The two must have the same.
const Protocol = link.Version

// Main is all that the program's main function needs to do. It does not return. Whatever the program prints goes to the
// log of its task.
func Main(build jobs.Builder) {
	if len(os.Args) != 2 || os.Args[1] != link.Argument {
		fmt.Fprintf(os.Stderr, "This program is a Starling job. Run it with:\n\n    peer run [--local] %s [-D NAME=VALUE]... IN... OUT\n", os.Args[0])
		os.Exit(2)
	}
	if err := link.Guest(hadoop.Configured(build)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Inspect turns a spec whose name is the path of a program on this machine into one that ships the program. It does
// not run it, so the program may be for another system.
func Inspect(spec *jobs.Spec) error {
	path := spec.Name
	if _, err := os.Stat(path); err != nil {
		return err
	}
	built, err := buildinfo.ReadFile(path)
	isStarling := func(module *debug.Module) bool {
		return strings.HasPrefix(reflect.TypeFor[jobs.Job]().PkgPath(), module.Path+"/")
	}
	if err != nil || !isStarling(&built.Main) && !slices.ContainsFunc(built.Deps, isStarling) {
		return errs.Invalid.New("%s is not a Go program built with Starling's package jobs; 'peer run shell' and 'peer run streaming' run any other", path)
	}
	settings := map[string]string{}
	for _, setting := range built.Settings {
		settings[setting.Key] = setting.Value
	}
	spec.Name, spec.Program = filepath.Base(path), jobs.Platform(settings["GOOS"]+"/"+settings["GOARCH"])
	spec.Files = append(spec.Files, jobs.File{Name: spec.Name, Path: path, Local: true})
	return nil
}
