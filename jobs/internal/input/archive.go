package input

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/starling/starling/ring/errs"
)

// maxZstdWindow is the limit that the zstd command itself keeps by default.
const maxZstdWindow = 128 << 20

type decompressor func(*bufio.Reader) (io.ReadCloser, error)

func decompressorFor(name string) decompressor {
	switch strings.ToLower(path.Ext(name)) {
	case ".gz":
		return func(r *bufio.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case ".bz2":
		return func(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }
	case ".zst", ".zstd":
		return func(r *bufio.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}
	}
	return nil
}

// Compressed reports whether a file is an archive, which can be read only from its start.
func Compressed(name string) bool { return decompressorFor(name) != nil }

// archive reads decompressed bytes, and tells a bad archive from a failure to read it.
type archive struct {
	io.ReadCloser
	source *stored
}

func openArchive(open decompressor, source *stored, buffered *bufio.Reader) (io.ReadCloser, error) {
	if source.split.FileSize == 0 { // Even an archive of nothing has a header, so this is a copy that failed.
		return nil, source.blame(io.EOF)
	}
	decompressed, err := open(buffered)
	if err != nil {
		return nil, source.blame(err)
	}
	return archive{decompressed, source}, nil
}

func (a archive) Read(p []byte) (int, error) {
	n, err := a.ReadCloser.Read(p)
	if err != nil && (!errors.Is(err, io.EOF) || a.source.failure != nil) {
		err = a.source.blame(err)
	}
	return n, err
}

// blame explains an error from a decompressor that was reading s.
func (s *stored) blame(err error) error {
	switch {
	case s.failure != nil:
		return s.failure
	case errors.Is(errs.NoEOF(err), io.ErrUnexpectedEOF):
		return errs.Invalid.New("the archive is cut off after %d bytes", s.split.FileSize)
	}
	return errs.Invalid.New("the archive is damaged, or not what its name says: %w", err)
}
