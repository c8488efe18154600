package cli_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/ring/ringtest"
)

var writeReference = flag.Bool("write-reference", false, "write docs/reference.md from the help text")

const (
	referenceFile    = "../docs/reference.md"
	referenceCommand = "go test ./cli -run TestReference -write-reference"
	referenceHead    = "# Command reference\n\nThis is the help text of every command, as `" + referenceCommand + "` collects it.\n" +
		"[Commands](commands.md) covers what they share: settings, the secret, JSON fields and exit codes.\n"
)

func TestReferenceIsTheHelpText(t *testing.T) {
	t.Parallel()
	r := reference{t: t, described: map[string]string{}}
	r.shared = []sharedFlags{{"run", r.flagsOf("run"), "the flags of `peer run`"}, {"", r.flagsOf("ca"), "the client's flags"}}
	fmt.Fprintf(&r.text, "%s\nThe client's flags say which cluster a command is for:\n\n```\n%s```\n", referenceHead, strings.Join(r.shared[1].lines, ""))
	r.describe()
	if *writeReference {
		ringtest.Must(t, os.WriteFile(referenceFile, []byte(r.text.String()), 0o644))
	}
	written, err := os.ReadFile(referenceFile)
	ringtest.Must(t, err)
	if string(written) != r.text.String() {
		t.Errorf("docs/reference.md is stale; run: %s", referenceCommand)
	}
}

type reference struct {
	t         *testing.T
	text      strings.Builder
	shared    []sharedFlags
	described map[string]string // commands, by their help text without their own names
}

// sharedFlags are listed once, and named by every other command that has them all.
type sharedFlags struct {
	owner string
	lines []string
	name  string
}

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(-\w, )?--\w.*\n`)
	commandList = regexp.MustCompile(`(?m)^(?:Available )?Commands:\n((?:  .*\n)+)`)
	commandName = regexp.MustCompile(`(?m)^  ([\w-]+)`)
	boilerplate = regexp.MustCompile(`(?m)^ +-h, --help .*\n|^Use ".* --help" for more.*\n`)
)

func (r *reference) help(args ...string) string {
	command := exec.CommandContext(r.t.Context(), binary(r.t), args...)
	command.Env, command.Stderr = []string{"GORACE=" + os.Getenv("GORACE")}, r.t.Output()
	text, err := command.Output()
	ringtest.Must(r.t, err)
	return boilerplate.ReplaceAllString(string(text), "")
}

func (r *reference) flagsOf(command string) []string {
	return flagLine.FindAllString(r.help(command, "--help"), -1)
}

// describe adds a command, and all those under it.
func (r *reference) describe(path ...string) {
	text := r.help(append(slices.Clone(path), "--help")...)
	r.add(path, text)
	var names []string
	if list := commandList.FindStringSubmatch(text); list != nil {
		names = commandName.FindAllString(list[1], -1)
	}
	for _, name := range names {
		switch name = strings.TrimSpace(name); {
		case slices.Equal(path, []string{"fs"}):
			r.add([]string{"fs", name}, r.help("fs", "help", name))
		case name != "help" && !slices.Equal(path, []string{"completion"}): // Cobra's own
			r.describe(append(slices.Clone(path), name)...)
		}
	}
	if slices.Equal(path, []string{"run"}) {
		r.describe("run", "streaming")
	}
}

func (r *reference) add(path []string, text string) {
	name := strings.Join(append([]string{"peer"}, path...), " ")
	fmt.Fprintf(&r.text, "\n%s %s\n\n", strings.Repeat("#", 1+max(1, len(path))), name)
	nameless := strings.ReplaceAll(text, name, "")
	if earlier := r.described[nameless]; earlier != "" {
		fmt.Fprintf(&r.text, "The same as `%s`.\n", earlier)
		return
	}
	r.described[nameless] = name
	note := ""
	for _, shared := range r.shared {
		if rest, all := withoutLines(text, shared.lines); all && shared.owner != strings.Join(path, " ") {
			text, note = rest, "\nIt also takes "+shared.name+".\n"
		}
	}
	fmt.Fprintf(&r.text, "```\n%s\n```\n%s", strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "Flags:")), note)
}

// withoutLines ignores how the lines are aligned, and reports whether text had them all.
func withoutLines(text string, lines []string) (rest string, all bool) {
	kept := slices.Collect(strings.Lines(text))
	before := len(kept)
	kept = slices.DeleteFunc(kept, func(line string) bool {
		return slices.ContainsFunc(lines, func(other string) bool { return slices.Equal(strings.Fields(line), strings.Fields(other)) })
	})
	return strings.Join(kept, ""), before-len(kept) == len(lines)
}
