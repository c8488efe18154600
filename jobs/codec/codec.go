// Package codec reads and writes compressed files as Hadoop does, and knows them by Hadoop's extensions and classes.
package codec

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	bzip2writer "github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/starling/starling/ring/errs"
)

// Codec is a way to compress a file.
type Codec struct {
	// Extension ends the name of a file that is written with it, as ".gz" does.
	Extension string
	// names are the other extensions, and Hadoop's classes without their "Codec", in lower case.
	names []string
	// NewReader reads through archives that are joined end to end. Closing it does not close its source.
	NewReader func(*bufio.Reader) (io.ReadCloser, error)
	// NewWriter has written a whole archive once it is closed, even if it was given nothing. It does not close its
	// destination.
	NewWriter func(io.Writer) (io.WriteCloser, error)
}

// maxZstdWindow is the limit that the zstd command itself keeps by default.
const maxZstdWindow = 128 << 20

// Gzip is the one codec whose files are also known by their first bytes.
var Gzip = &Codec{
	".gz", []string{"gzip"},
	func(r *bufio.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
}

// None of them starts goroutines, since a task counts as one core.
var codecs = []*Codec{Gzip, {
	".bz2", []string{"bzip2"},
	func(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	func(w io.Writer) (io.WriteCloser, error) {
		return bzip2writer.NewWriter(w, &bzip2writer.WriterConfig{Level: bzip2writer.BestCompression})
	},
}, {
	".deflate", []string{"default", "deflate"},
	func(r *bufio.Reader) (io.ReadCloser, error) {
		first, err := zlib.NewReader(r)
		return zlibStreams{first, r}, err
	},
	func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(w), nil },
}, {
	".lz4", []string{"lz4"}, lz4Blocks.newReader, lz4Blocks.newWriter,
}, {
	".snappy", []string{"snappy"}, snappyBlocks.newReader, snappyBlocks.newWriter,
}, {
	".zst", []string{"zstandard", "zstd", ".zstd"},
	func(r *bufio.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
	func(w io.Writer) (io.WriteCloser, error) {
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	},
}}

func find(name string) *Codec {
	name = strings.ToLower(name)
	for _, c := range codecs {
		if c.Extension == name || slices.Contains(c.names, name) {
			return c
		}
	}
	return nil
}

// ForFile returns the codec that a file's extension stands for, in any case, or nil.
func ForFile(name string) *Codec { return find(path.Ext(name)) }

// Named returns a codec by its extension or by Hadoop's class, in full or in short: ".gz", "gzip", "GzipCodec" and
// "org.apache.hadoop.io.compress.GzipCodec" are all the same.
func Named(name string) (*Codec, error) {
	short := strings.TrimPrefix(strings.ToLower(name), "org.apache.hadoop.io.compress.")
	if c := find(strings.TrimSuffix(short, "codec")); c != nil {
		return c, nil
	}
	var known []string
	for _, c := range codecs {
		known = append(known, c.names[0]+" ("+c.Extension+")")
	}
	return nil, errs.Invalid.New("the codec %.200s is not known; there are %s", name, strings.Join(known, ", "))
}

// zlibStreams goes on to the next stream, where the library would stop at the end of the first.
type zlibStreams struct {
	io.ReadCloser
	source *bufio.Reader
}

func (z zlibStreams) Read(p []byte) (int, error) {
	for {
		n, err := z.ReadCloser.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if _, err = z.source.Peek(1); err == nil {
			err = z.ReadCloser.(zlib.Resetter).Reset(z.source, nil)
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}
