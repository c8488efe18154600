// Package textfile reads the small files that people write by hand, such as settings.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file without its byte-order mark, and in UTF-8 if that was of UTF-16. The limit is a whole number of
// MiB, and stops the reading of a file that was named by mistake. Errors leave the caller to name the file.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	stored, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if int64(len(stored)) > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), stored)
	return text, err
}
