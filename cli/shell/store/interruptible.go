package store

import (
	"cmp"
	"context"
	"io"
)

// Interruptible keeps a silent pipe or terminal from holding up a signal. It closes the source when it is done with it.
func Interruptible(ctx context.Context, source io.ReadCloser) io.ReadCloser {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer source.Close()
		defer stop()
		_, err := io.Copy(writer, source)
		writer.CloseWithError(cmp.Or(context.Cause(ctx), err)) // the same signal may have ended the input early
	}()
	return reader
}
