package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/starling/starling/ring/errs"
)

// Format covers all that a data directory holds: its layout, the database and every record in it, and block files.
// It rises with any change that an older build would misread.
const Format = 1

// checkFormat comes before the database is opened, which would already change it. It marks a new directory.
func (d *Dir) checkFormat() error {
	file := filepath.Join(d.Path, formatFile)
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return d.write(formatFile, fmt.Sprintln(Format))
	}
	if err != nil {
		return err
	}
	switch found, err := strconv.Atoi(strings.TrimSpace(string(content))); {
	case err != nil || found < 1:
		return errs.Corrupt.New("%s should hold the number of the data directory's format, not %.20q", file, content)
	case found > Format:
		return errs.Invalid.New("the data directory %s has format %d, and this build reads format %d: run a newer release", d.Path, found, Format)
	}
	return nil
}
