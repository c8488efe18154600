package decode

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/starling/starling/jobs/codec"
)

const (
	sequenceMagic   = "SEQ"
	sequenceVersion = 6 // since Hadoop 0.12
	syncSize        = 16
	// syncEscape stands where a record's length would, before a copy of the sync marker.
	syncEscape = -1
)

// fields reads the parts of a SequenceFile. Its first error sticks, and later reads give zeros.
type fields struct {
	io.Reader
	err error
}

func (f *fields) bytes(length int64) (piece []byte) {
	if f.err == nil {
		piece, f.err = readPiece(f.Reader, length)
	}
	return piece
}

// fixed reads a signed big-endian number of so many bytes.
func (f *fields) fixed(size int64) (n int64) {
	for _, b := range f.bytes(size) {
		n = n<<8 | int64(b)
	}
	return n << (64 - 8*size) >> (64 - 8*size)
}

// variable reads a number whose first byte is either the number, or its sign and length.
func (f *fields) variable() int64 {
	first := f.fixed(1)
	if first >= -112 {
		return first
	}
	size, flip := -112-first, int64(0)
	if first < -120 {
		size, flip = -120-first, -1
	}
	return int64(uint64(f.fixed(size))<<(64-8*size)>>(64-8*size)) ^ flip
}

func (f *fields) text() string { return string(f.bytes(f.variable())) }

type sequence struct {
	fields
	out        io.Writer
	key, value writable
	codec      *codec.Codec // nil if nothing is compressed
	sync       []byte
}

// sequenceText writes each record as its key, a tab and its value.
func sequenceText(w io.Writer, content *bufio.Reader) error {
	s := &sequence{fields: fields{Reader: content}, out: w}
	inBlocks := s.readHeader()
	for s.err == nil {
		if _, err := content.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		length := s.fixed(4)
		if length == syncEscape && !bytes.Equal(s.bytes(syncSize), s.sync) || length != syncEscape && inBlocks {
			return cmp.Or(s.err, errors.New("the SequenceFile is damaged"))
		}
		if inBlocks {
			s.readBlock()
		} else if length != syncEscape {
			keyLength := s.fixed(4)
			s.print(s.bytes(keyLength), s.expand(s.bytes(length-keyLength)))
		}
	}
	return s.err
}

func (s *sequence) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *sequence) readHeader() (inBlocks bool) {
	if version := s.fixed(4) & 0xff; version != sequenceVersion {
		s.fail(fmt.Errorf("a SequenceFile of version %d cannot be shown as text", version))
	}
	s.key, s.value = s.readClass(), s.readClass()
	compressed, inBlocks := s.fixed(1) != 0, s.fixed(1) != 0
	if compressed {
		var err error
		s.codec, err = codec.Named(s.text())
		s.fail(err)
	}
	for pairs := s.fixed(4); pairs > 0 && s.err == nil; pairs-- { // of metadata
		s.text()
		s.text()
	}
	s.sync = s.bytes(syncSize)
	return inBlocks
}

func (s *sequence) readClass() writable {
	class := s.text()
	show, known := writables[strings.TrimPrefix(class, "org.apache.hadoop.io.")]
	if !known {
		s.fail(fmt.Errorf("records of the Java class %.200s cannot be shown as text", class))
	}
	return show
}

// readBlock reads the four compressed columns of a run of records.
func (s *sequence) readBlock() {
	count := s.variable()
	column := func() *fields { return &fields{Reader: bytes.NewReader(s.expand(s.bytes(s.variable())))} }
	keyLengths, keys, valueLengths, values := column(), column(), column(), column()
	for ; count > 0 && s.err == nil; count-- {
		key, value := keys.bytes(keyLengths.variable()), values.bytes(valueLengths.variable())
		s.fail(cmp.Or(keyLengths.err, keys.err, valueLengths.err, values.err))
		s.print(key, value)
	}
}

func (s *sequence) expand(piece []byte) []byte {
	if s.codec == nil || s.err != nil {
		return piece
	}
	var plain boundedBuffer
	s.fail(decompress(&plain, bufio.NewReader(bytes.NewReader(piece)), s.codec))
	return plain
}

type boundedBuffer []byte

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxPiece {
		return 0, fmt.Errorf("a record is over the limit of %d MiB", maxPiece>>20)
	}
	*b = append(*b, p...)
	return len(p), nil
}

func (s *sequence) print(key, value []byte) {
	if s.err != nil {
		return
	}
	k, v := &fields{Reader: bytes.NewReader(key)}, &fields{Reader: bytes.NewReader(value)}
	line := s.key(k) + "\t" + s.value(v) + "\n"
	if s.fail(cmp.Or(k.err, v.err)); s.err == nil {
		_, s.err = io.WriteString(s.out, line)
	}
}
