package decode

import (
	"compress/bzip2"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/starling/starling/ring/errs"
)

type opener func(io.Reader) (io.ReadCloser, error)

type codec struct {
	class, extension string
	open             opener
}

// maxZstdWindow is the limit that the zstd command itself keeps by default.
const maxZstdWindow = 128 << 20

var codecs = []codec{
	{"GzipCodec", ".gz", openGzip},
	{"DefaultCodec", ".deflate", zlib.NewReader},
	{"DeflateCodec", ".deflate", zlib.NewReader},
	{"BZip2Codec", ".bz2", func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
	{"ZStandardCodec", ".zst", func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}},
	{"SnappyCodec", ".snappy", framed(func(plain, chunk []byte) (int, error) {
		if n, err := snappy.DecodedLen(chunk); err != nil || n > len(plain) {
			return 0, snappy.ErrCorrupt
		}
		plain, err := snappy.Decode(plain, chunk)
		return len(plain), err
	})},
	{"Lz4Codec", ".lz4", framed(func(plain, chunk []byte) (int, error) { return lz4.UncompressBlock(chunk, plain) })},
}

func openGzip(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }

// codecFor returns nil if none is wanted.
func codecFor(wanted func(codec) bool) opener {
	if i := slices.IndexFunc(codecs, wanted); i >= 0 {
		return codecs[i].open
	}
	return nil
}

// expander decompresses a chunk into the start of plain, and returns how much that gave.
type expander func(plain, chunk []byte) (int, error)

func framed(expand expander) opener {
	return func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(&frames{source: r, expand: expand}), nil }
}

// frames reads Hadoop's own framing: a block's plain length, and then chunks, each after its compressed length.
type frames struct {
	source io.Reader
	expand expander
	unread []byte
}

func (f *frames) Read(p []byte) (n int, err error) {
	for len(f.unread) == 0 {
		if f.unread, err = f.next(); err != nil {
			return 0, err
		}
	}
	n = copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *frames) next() ([]byte, error) {
	size, err := readInt(f.source)
	if err != nil {
		return nil, err
	}
	if size < 0 || size > maxPiece {
		return nil, errors.New("the archive is damaged, or is not in Hadoop's framing")
	}
	plain := make([]byte, size)
	for filled := 0; filled < len(plain); {
		length, err := readInt(f.source)
		if err != nil {
			return nil, errs.NoEOF(err)
		}
		chunk, err := readPiece(f.source, length)
		if err != nil {
			return nil, err
		}
		n, err := f.expand(plain[filled:], chunk)
		if err != nil {
			return nil, err
		}
		filled += n
	}
	return plain, nil
}
