package jobs_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/starling/starling/jobs"
)

type taskDir string

func (d taskDir) Dir() (string, error) { return string(d), nil }

func TestSideLinesHoweverTheFileWasSaved(t *testing.T) {
	dir := t.TempDir()
	for _, saved := range []string{"a\né\n", "a\r\né", "\xef\xbb\xbfa\ré\r", "\xff\xfea\x00\r\x00\n\x00\xe9\x00"} {
		if err := os.WriteFile(filepath.Join(dir, "side"), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := jobs.SideLines(taskDir(dir), "side"); err != nil || !slices.Equal(got, []string{"a", "é"}) {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
}
