package wire

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/starling/starling/ring/errs"
)

type sample struct {
	Name string
	Data []byte
	Set  map[string]int
	At   time.Time
}

var value = sample{"\xff\x00", []byte{1, 2}, map[string]int{"\xfe": -1}, time.Unix(1, 2).UTC()}

func TestValueSurvivesAndSharesNoMemory(t *testing.T) {
	data := Encode(value)
	got, err := Decode[sample](data)
	clear(data)
	if err != nil || !reflect.DeepEqual(got, value) {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestOlderReaderSkipsNewFields(t *testing.T) {
	if got, err := Decode[struct{ Name string }](Encode(value)); err != nil || got.Name != value.Name {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestCutFrameIsNeverEOF(t *testing.T) {
	var whole bytes.Buffer
	if err := Write(&whole, value); err != nil {
		t.Fatal(err)
	}
	for size := range whole.Len() {
		if _, err := Read[sample](bytes.NewReader(whole.Bytes()[:size])); err == nil || errors.Is(err, io.EOF) != (size == 0) {
			t.Errorf("%d bytes gave %v", size, err)
		}
	}
}

func TestBadInputHasAKind(t *testing.T) {
	if _, err := Read[sample](bytes.NewReader([]byte{0xff, 0xff, 0xff, 0xff})); errs.KindOf(err) != errs.Invalid {
		t.Errorf("a huge frame gave %v", err)
	}
	// An empty frame must not pass for the end of the stream.
	if _, err := Read[sample](bytes.NewReader(make([]byte, 4))); errs.KindOf(err) != errs.Corrupt || errors.Is(err, io.EOF) {
		t.Errorf("an empty frame gave %v", err)
	}
}
