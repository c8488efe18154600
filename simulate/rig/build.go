package rig

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/ring/ringtest"
)

const module = "github.com/starling/starling"

// Build compiles the peer binary from the module that holds the working directory, and returns its path.
func Build(t testing.TB) string {
	t.Helper()
	return BuildCommand(t, "cli/peer")
}

// BuildCommand is Build for any main package of the module, such as jobs/examples/join.
func BuildCommand(t testing.TB, dir string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), filepath.Base(dir))
	Execute(t, "go", "build", "-o", binary, module+"/"+dir)
	return binary
}

// Execute runs a program that must succeed.
func Execute(t testing.TB, program string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

//go:embed testdata/ranker/main.go
var ranker []byte

// BuildRanker compiles a user's job in a module of its own, with further variables, and returns its path. Its source
// says what it does.
func BuildRanker(t testing.TB, env ...string) string {
	t.Helper()
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}").Output()
	ringtest.Must(t, err)
	root, dir := strings.TrimSpace(string(listed)), t.TempDir()
	// With Starling's own requirements, Go needs no module that it did not fetch for the tests, and so no network.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		ringtest.Must(t, err)
		ringtest.Must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	ringtest.Must(t, os.WriteFile(filepath.Join(dir, "main.go"), ranker, 0o600))
	for _, args := range [][]string{
		{"mod", "edit", "-module", "example.com/ranker", "-require", module + "@v0.0.0", "-replace", module + "=" + root},
		{"build", "-o", "ranker"},
	} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = dir, slices.Concat(os.Environ(), []string{"GOPROXY=off", "GOFLAGS="}, env)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
	return filepath.Join(dir, "ranker")
}
