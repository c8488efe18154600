package shell

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/spelling"
	"github.com/starling/starling/ring/errs"
)

// advisedError is a failure in Hadoop's words, with what a person could do about it.
type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }

func advised(err error, advice string) error {
	if advice == "" {
		return err
	}
	return advisedError{err, advice}
}

// noteAdvice keeps the first piece of advice.
func (s *shell) noteAdvice(err error) {
	if found, ok := errors.AsType[advisedError](err); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.advice = cmp.Or(s.advice, found.advice)
	}
}

// advise speaks only to a person, so that a script gets just what Hadoop would print.
func (s *shell) advise() {
	if s.advice != "" && terminal.Is(os.Stderr) {
		s.warn("%s", s.advice)
	}
}

// adviceOn covers the commonest mix-up: of this machine's paths with the cluster's.
func (it item) adviceOn(err error) string {
	if errs.KindOf(err) != errs.NotFound || it.root.onS3() || strings.Contains(it.shown, ":/") {
		return ""
	}
	if it.root.scheme == localScheme {
		return it.shown + " was looked for on this machine. The orders are 'put LOCAL DESTINATION' and 'get PATH LOCAL'."
	}
	if _, err := os.Stat(it.shown); err == nil {
		return fmt.Sprintf("%s is on this machine, but the cluster has no %s. 'peer fs put LOCAL DESTINATION' copies files in.", it.shown, it.Path)
	}
	if !path.IsAbs(it.shown) {
		return fmt.Sprintf("A path with no leading / is in your home directory on the cluster: %s.", it.Path)
	}
	return ""
}

func (it item) adviceToMake() string {
	command := "peer fs mkdir -p "
	if it.root.scheme == localScheme {
		command = "mkdir -p "
	}
	return "Make the directory first, with: " + command + shellescape.Quote(it.Path)
}

func suggestCommand(word string) string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.names...)
	}
	if near := spelling.Nearest(strings.TrimPrefix(word, "-"), names); near != "" {
		return "Did you mean " + near + "?"
	}
	return ""
}

// Has reports whether the shell has a command of a name.
func Has(name string) bool {
	_, found := lookUp(name)
	return found
}
