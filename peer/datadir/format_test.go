package datadir

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/starling/starling/ring/ringtest"
)

func TestAnUnknownFormatIsRefusedBeforeTheDatabaseIsOpened(t *testing.T) {
	path := t.TempDir()
	ringtest.Must(t, open(t, path).Close())
	file, database := filepath.Join(path, formatFile), filepath.Join(path, databaseDir)
	if marked, err := os.ReadFile(file); string(marked) != fmt.Sprintln(Format) {
		t.Fatalf("a new directory is marked %q, %v", marked, err)
	}
	ringtest.Must(t, os.RemoveAll(database)) // which opening would make again
	for content, refusal := range map[string]string{
		fmt.Sprintln(Format + 1): fmt.Sprintf("has format %d, and this build reads format %d", Format+1, Format),
		"":                       "should hold the number",
	} {
		ringtest.Must(t, os.WriteFile(file, []byte(content), 0o600))
		_, err := Open(path, ringtest.Log(t))
		wantError(t, err, refusal)
		if _, err := os.Stat(database); !os.IsNotExist(err) {
			t.Errorf("the database was opened: %v", err)
		}
	}
}
