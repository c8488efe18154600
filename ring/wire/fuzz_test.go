package wire_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/wire"
)

// message has each shape that the project's messages have.
type message struct {
	Name    string `cbor:"1,keyasint"`
	Data    []byte
	ID      [4]byte
	Set     map[string]int64
	At      time.Time
	Failure *errs.Wire
	Rows    []struct {
		_    struct{} `cbor:",toarray"`
		Key  string
		Size uint32
	}
}

// What decodes can be sent on unchanged, and a length that it claims costs no memory.
func FuzzDecode(f *testing.F) {
	f.Add(wire.Encode(message{Name: "\xff", Data: []byte{1}, Set: map[string]int64{"a": -1}, At: time.Unix(1, 2).UTC(), Failure: errs.ToWire(errs.Corrupt)}))
	f.Add([]byte("\xa1\x44Rows\x82\x82\x41a\x01\x82\x40\x02"))
	f.Add([]byte("\xa1\x44Rows\x9a\x00\x3f\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first message
		var err error
		ringtest.AllocatesAtMost(t, 2<<20+256*len(data), func() { first, err = wire.Decode[message](data) })
		if err != nil {
			if errs.KindOf(err) != errs.Corrupt || errors.Is(err, io.EOF) {
				t.Fatalf("the error is %v, of the kind %v", err, errs.KindOf(err))
			}
			return
		}
		encoded, err := wire.TryEncode(first)
		if err != nil {
			return
		}
		second, err := wire.Decode[message](encoded)
		if second.At.Equal(first.At) { // a zone is a pointer
			second.At = first.At
		}
		if err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}

// The frames of a stream are all of its bytes, or else it ends in an error that is not io.EOF.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01a\x00\x00\x00\x00\x00\x00\x00\x02bc"))
	f.Add(binary.BigEndian.AppendUint32(nil, wire.MaxMessage))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		var end error
		ringtest.AllocatesAtMost(t, 2<<20+16*len(stream), func() {
			for r := bytes.NewReader(stream); end == nil; {
				var frame []byte
				if frame, end = wire.ReadFrame(r, 1<<16); end == nil {
					again, end = wire.AppendFrame(again, frame)
				}
			}
		})
		if !bytes.HasPrefix(stream, again) || errors.Is(end, io.EOF) != (len(again) == len(stream)) {
			t.Fatalf("read %q, and then %v", again, end)
		}
	})
}
