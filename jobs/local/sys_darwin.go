package local

import (
	"os"

	"golang.org/x/sys/unix"
)

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// startWriting does nothing, as macOS writes behind by itself.
func startWriting(*os.File, int64, int64) {}
