package files

import (
	"context"
	"io"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/ring/errs"
)

// StatReadable is Stat for a file whose bytes are wanted. It refuses a directory, and a file that the user may not read.
func (f *Files) StatReadable(ctx context.Context, name string) (Info, error) {
	info, err := f.Stat(ctx, name)
	switch {
	case err != nil:
	case info.IsDir:
		err = errs.IsDirectory.At(name)
	case info.Unreadable:
		err = errs.Forbidden.New("%s: permission denied: %s may not read it", name, f.user.Name)
	}
	return info, err
}

// Receive commits an upload if it arrives whole and confirm then agrees, since it may outlast the token that it began
// with. It closes the writer.
func (w *Writer) Receive(body io.Reader, confirm func() error) (copies.Shortfall, error) {
	defer w.Close()
	err := copies.Relay(w, body)
	if err == nil {
		err = confirm()
	}
	if err != nil {
		return copies.Shortfall{}, err
	}
	return w.Commit()
}
