// Package wire encodes what peers send each other and what they store.
//
// The encoding is CBOR. Structs are maps keyed by field name unless a type says otherwise, so a field may be
// added without a new format version, and may not be renamed without one.
package wire

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/fxamacker/cbor/v2"

	"github.com/starling/starling/ring/errs"
)

// MaxMessage bounds one framed message, and so the memory that one call can make a peer allocate.
const MaxMessage = 64 << 20

var (
	// File names may hold any bytes, which CBOR's text strings may not.
	encoding = must(cbor.EncOptions{String: cbor.StringToByteString, Time: cbor.TimeRFC3339Nano}.EncMode())
	decoding = must(cbor.DecOptions{
		ByteStringToString:  cbor.ByteStringToStringAllowed,
		FieldNameByteString: cbor.FieldNameByteStringAllowed,
		ByteStringToTime:    cbor.ByteStringToTimeAllowed,
		MaxArrayElements:    4 << 20,
		MaxMapPairs:         4 << 20,
	}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Encode returns the bytes of value. It panics on a type that has no encoding, which is a bug in the caller.
func Encode[T any](value T) []byte { return must(TryEncode(value)) }

// TryEncode is Encode for a value from outside, which may hold a time that has no encoding.
func TryEncode[T any](value T) ([]byte, error) {
	data, err := encoding.Marshal(value)
	if err != nil {
		return nil, errs.Invalid.New("%w", err)
	}
	return data, nil
}

// Decode is the inverse of Encode. The result shares no memory with data.
func Decode[T any](data []byte) (T, error) {
	var value T
	if err := decoding.Unmarshal(data, &value); err != nil {
		return value, errs.Corrupt.New("decode %T: %w", value, errs.NoEOF(err))
	}
	return value, nil
}

// Write sends value as one frame, in one call of w.Write.
func Write[T any](w io.Writer, value T) error {
	frame, err := AppendFrame(nil, Encode(value))
	if err != nil {
		return err
	}
	_, err = w.Write(frame)
	return err
}

// Read receives one value sent by Write. It returns io.EOF only if r ends between frames.
func Read[T any](r io.Reader) (T, error) { return ReadUpTo[T](r, MaxMessage) }

// ReadUpTo is Read with a lower limit.
func ReadUpTo[T any](r io.Reader, limit int) (T, error) {
	data, err := ReadFrame(r, limit)
	if err != nil {
		var zero T
		return zero, err
	}
	return Decode[T](data)
}

// AppendFrame appends data to dst, behind its length.
func AppendFrame(dst, data []byte) ([]byte, error) {
	if len(data) > MaxMessage {
		return nil, tooLarge(len(data), MaxMessage)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(data))), data...), nil
}

// ReadFrame reads one frame of at most limit bytes, and nothing beyond it.
func ReadFrame(r io.Reader, limit int) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(header[:]))
	if size > limit {
		return nil, tooLarge(size, limit)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, fmt.Errorf("message cut short: %w", errs.NoEOF(err))
	}
	return data, nil
}

func tooLarge(size, limit int) error {
	return errs.Invalid.New("a message of %d bytes is over the limit of %d", size, limit)
}
