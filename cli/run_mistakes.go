package cli

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starling/starling/jobs"
)

// checkJobName explains a first word that is no job, where the rest of the line or this machine's files show why.
func checkJobName(registry jobs.Registry, name string, words []string) error {
	isJob := func(word string) bool { _, found := registry[word]; return found }
	switch i := slices.IndexFunc(words, isJob); {
	case isJob(name):
	case name == "." || strings.HasSuffix(name, ".go"):
		return fmt.Errorf("a Go job is run as a binary: 'go build -o job %s', and then 'peer run ./job IN... OUT'", name)
	case isFile(name) && !strings.Contains(name, "/") && i < 0:
		return fmt.Errorf("there is no job named %[1]q; a Go job of your own is named by its path, as ./%[1]s, and other programs run with 'peer run shell' or 'peer run streaming'", name)
	case !isFile(name) && i >= 0:
		return fmt.Errorf("the job's name comes first: peer run %s", registry.Usage(words[i]))
	}
	return nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// explainLocalInput adds to a cluster's refusal of an input that it is on this machine, if it is.
func explainLocalInput(refusal error, typed, resolved []string) error {
	for i, name := range typed {
		if _, err := os.Stat(name); err == nil && strings.Contains(refusal.Error(), "input "+resolved[i]+" does not exist") {
			return fmt.Errorf("%w on the cluster; %s is on this machine, so add --local, or copy it in with 'peer fs put'", refusal, name)
		}
	}
	return refusal
}

// unshipped returns the files below the working directory that a job's commands name, and that its tasks do not have.
func unshipped(spec jobs.Spec) (names []string) {
	for setting, command := range spec.Settings {
		if strings.HasSuffix(setting, ".streamprocessor") {
			command, _ = url.QueryUnescape(command) // a command that cannot be read names nothing
		} else if setting != "shell.map" && setting != "shell.reduce" {
			continue
		}
		for _, word := range strings.FieldsFunc(command, func(char rune) bool { return strings.ContainsRune(" \t\n'\"|;<", char) }) {
			name := filepath.Clean(word)
			top, _, _ := strings.Cut(name, "/")
			if filepath.IsLocal(name) && isFile(name) && !slices.ContainsFunc(spec.Files, func(file jobs.File) bool { return file.Name == top }) {
				names = append(names, top)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
