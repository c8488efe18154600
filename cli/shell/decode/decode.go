// Package decode turns the files that Hadoop's jobs write into text: archives in its codecs, and SequenceFiles.
package decode

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/starling/starling/jobs/codec"
	"github.com/starling/starling/ring/errs"
)

// Text writes a file as text. It knows gzip and SequenceFiles by their first bytes, and other archives by the
// extensions of their names. Anything else passes unchanged.
func Text(w io.Writer, content io.Reader, name string) error {
	buffered := bufio.NewReaderSize(content, bufferSize)
	magic, err := buffered.Peek(len(avroMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	compression := codec.ForFile(name)
	switch {
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		compression = codec.Gzip
	case len(magic) == len(avroMagic) && string(magic[:3]) == sequenceMagic && magic[3] <= sequenceVersion:
		return sequenceText(w, buffered)
	case string(magic) == avroMagic:
		return errors.New("an Avro file cannot be shown as text")
	case compression == nil || len(magic) == 0:
		_, err := buffered.WriteTo(w)
		return err
	}
	return decompress(w, buffered, compression)
}

const (
	bufferSize = 256 << 10
	gzipMagic  = "\x1f\x8b"
	avroMagic  = "Obj\x01"
	// maxPiece bounds what is held at once, whatever length a damaged file claims.
	maxPiece = 64 << 20
)

func decompress(w io.Writer, compressed *bufio.Reader, compression *codec.Codec) error {
	plain, err := compression.NewReader(compressed)
	if err != nil {
		return errs.NoEOF(err)
	}
	defer plain.Close()
	_, err = io.Copy(w, plain)
	return err
}

// readPiece reads a run of bytes whose length came from the file.
func readPiece(r io.Reader, length int64) ([]byte, error) {
	if length < 0 || length > maxPiece {
		return nil, fmt.Errorf("a piece of %d bytes is damaged, or over the limit of %d MiB", length, maxPiece>>20)
	}
	// It grows as the bytes come, so that a damaged length costs nothing.
	piece := make([]byte, 0, min(length, bufferSize))
	for left := int(length); left > 0; {
		step := min(left, max(len(piece), bufferSize))
		piece, left = append(piece, make([]byte, step)...), left-step
		if _, err := io.ReadFull(r, piece[len(piece)-step:]); err != nil {
			return nil, errs.NoEOF(err)
		}
	}
	return piece, nil
}
