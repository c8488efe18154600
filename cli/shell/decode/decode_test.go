package decode_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starling/starling/cli/shell/decode"
	"github.com/starling/starling/ring/ringtest"
)

// Hadoop 3.4.2 wrote the files in testdata, and each .txt is what its shell shows for the others of that name.
func TestTextAgreesWithHadoop(t *testing.T) {
	for _, name := range []string{"lines.txt", "lines.bz2", "lines.deflate", "lines.lz4", "lines.snappy", "plain.seq", "records.seq", "blocks.seq", "nulls.seq"} {
		t.Run(name, func(t *testing.T) {
			stored, want := read(t, name), read(t, strings.TrimSuffix(name, path.Ext(name))+".txt")
			var got bytes.Buffer
			if err := decode.Text(&got, bytes.NewReader(stored), name); err != nil || !bytes.Equal(got.Bytes(), want) {
				t.Errorf("got %q and %v, want %q", &got, err, want)
			}
			if err := decode.Text(io.Discard, bytes.NewReader(stored[:len(stored)-1]), name); err == nil && name != "lines.txt" {
				t.Error("a file that lacks its last byte passed for whole")
			}
		})
	}
}

func TestTextRefusesWhatItCannotShow(t *testing.T) {
	for content, want := range map[string]string{
		"Obj\x01":                     "Avro",
		"SEQ\x04":                     "version 4",
		"SEQ\x06\x05a.Own":            "a.Own",
		"SEQ\x06\x8c\x7f\x00\x00\x00": "over the limit",
	} {
		if err := decode.Text(io.Discard, strings.NewReader(content), "name"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want a mention of %q", content, err, want)
		}
	}
}

func TestADamagedLengthCostsNoMemory(t *testing.T) {
	ringtest.AllocatesAtMost(t, 4<<20, func() {
		if err := decode.Text(io.Discard, strings.NewReader("SEQ\x06\x8c\x03\xff\xff\xff"), "name"); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %.200v", err)
		}
	})
}

func TestALongRecordIsWhole(t *testing.T) { checkRecord(t, 1, strings.Repeat("long record", 200_000)) }

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
