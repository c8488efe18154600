package transport

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"reflect"
	"testing"
	"testing/iotest"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/wire"
)

// tape is a connection that reads and writes memory.
type tape struct {
	net.Conn
	played   io.Reader
	recorded bytes.Buffer
}

func (t *tape) Read(p []byte) (int, error)  { return t.played.Read(p) }
func (t *tape) Write(p []byte) (int, error) { return t.recorded.Write(p) }
func (t *tape) Close() error                { return nil }

func play(t *testing.T, raw []byte) ([]byte, error) {
	return io.ReadAll(newStream(t.Context(), &tape{played: iotest.HalfReader(bytes.NewReader(raw))}, "tape"))
}

// Only a last piece with no verdict ends a stream well.
func FuzzPieces(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02ab\x00\x00\x00\x00\x80\x00\x00\x00"))
	f.Add([]byte("\x00\x00\x00\x01a\x80\x00\x00\x01\xa0"))
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		var want []byte
		rest := raw
		for len(rest) >= headerSize && rest[0] < 0x80 {
			end := min(headerSize+int(binary.BigEndian.Uint32(rest)), len(rest))
			want, rest = append(want, rest[headerSize:end]...), rest[end:]
		}
		got, err := play(t, raw)
		if !bytes.Equal(got, want) || (err == nil) != bytes.HasPrefix(rest, []byte{0x80, 0, 0, 0}) || errors.Is(err, io.EOF) {
			t.Fatalf("got %q and %v, want %q before %q", got, err, want, rest)
		}
	})
}

// A stream brings its data and its verdict, and never seems whole when it is cut.
func FuzzStream(f *testing.F) {
	f.Add([]byte("data"), "", uint16(1), uint(3))
	f.Add([]byte("data"), "it broke", uint16(smallPiece), uint(9))
	f.Fuzz(func(t *testing.T, data []byte, reason string, copies uint16, cut uint) {
		data = bytes.Repeat(data[:min(len(data), 8)], int(copies))
		var failure error
		if reason != "" {
			failure = errs.NotFound.New("%s", reason)
		}
		conn := &tape{}
		s := newStream(t.Context(), conn, "tape")
		_, err := s.Write(data[:len(data)/2])
		if err := errors.Join(err, s.finish(data[len(data)/2:], failure)); err != nil {
			t.Fatal(err)
		}
		raw := conn.recorded.Bytes()
		switch got, err := play(t, raw); {
		case failure == nil && (err != nil || !bytes.Equal(got, data)):
			t.Fatalf("%d bytes came as %d, with %v", len(data), len(got), err)
		case failure != nil && (!errors.Is(err, errs.NotFound) || err.Error() != reason):
			t.Fatalf("the failure came as %v", err)
		}
		if got, err := play(t, raw[:cut%uint(len(raw))]); !errors.Is(err, errs.Unknown) || !bytes.HasPrefix(data, got) {
			t.Fatalf("a cut stream gave %d bytes and %v", len(got), err)
		}
	})
}

// A hello is small, and one of another protocol gives nothing but its version.
func FuzzHello(f *testing.F) {
	f.Add(wire.Encode(hello{Version: Protocol, Proof: []byte("proof"), Refusal: errs.ToWire(errs.Denied)}))
	f.Add(wire.Encode(newerHello))
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := wire.AppendFrame(nil, data)
		must(t, err)
		got, err := readHello(&tape{played: bytes.NewReader(frame)})
		if err != nil {
			return
		}
		if len(data) > maxHello || got.Version != Protocol && !reflect.DeepEqual(got, hello{Version: got.Version}) {
			t.Fatalf("%d bytes gave %+v", len(data), got)
		}
		if again, err := wire.Decode[hello](wire.Encode(got)); err != nil || !bytes.Equal(wire.Encode(again), wire.Encode(got)) {
			t.Fatalf("%+v came back as %+v, %v", got, again, err)
		}
	})
}
