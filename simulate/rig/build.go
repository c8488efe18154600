package rig

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Build compiles the peer binary from the module that holds the working directory, and returns its path.
func Build(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "peer")
	Execute(t, "go", "build", "-o", binary, "github.com/starling/starling/cli/peer")
	return binary
}

// Execute runs a program that must succeed.
func Execute(t testing.TB, program string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}
