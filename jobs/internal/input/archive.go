package input

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/readahead"

	"github.com/starling/starling/jobs/codec"
	"github.com/starling/starling/ring/errs"
)

const (
	// An archive of this size is decompressed beside its mapper. No other task can share the work, so a core is often idle.
	largeArchive = 1 << 20
	// aheadBuffers lets neither wait for each of the other's batches.
	aheadBuffers = 16
)

// Compressed reports whether a file is an archive, which can be read only from its start.
func Compressed(name string) bool { return codec.ForFile(name) != nil }

// archive reads decompressed bytes, and tells a bad archive from a failure to read it.
type archive struct {
	io.ReadCloser
	source *stored
}

func openArchive(compression *codec.Codec, source *stored, buffered *bufio.Reader, ahead bool) (io.ReadCloser, error) {
	if source.split.FileSize == 0 { // Even an archive of nothing has a header, so this is a copy that failed.
		return nil, source.blame(io.EOF)
	}
	decompressed, err := compression.NewReader(buffered)
	if err != nil {
		return nil, source.blame(err)
	}
	if !ahead || source.split.FileSize < largeArchive {
		return archive{decompressed, source}, nil
	}
	return readahead.NewReadCloserSize(archive{decompressed, source}, aheadBuffers, readSize)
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
