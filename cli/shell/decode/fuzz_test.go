package decode_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/cli/shell/decode"
)

// page takes a screenful of text and then fails, as a closed pipe would.
type page struct{ text []byte }

func (p *page) Write(text []byte) (int, error) {
	if p.text = append(p.text, text...); len(p.text) > 1<<16 {
		return 0, bytes.ErrTooLarge
	}
	return len(text), nil
}

// The start of a SequenceFile shows the start of what all of it does.
func FuzzSequenceFile(f *testing.F) {
	for _, name := range []string{"plain.seq", "records.seq", "blocks.seq", "nulls.seq"} {
		f.Add(read(f, name)[4:], uint(150))
	}
	f.Fuzz(func(t *testing.T, body []byte, cut uint) {
		show := func(body []byte) []byte {
			var shown page
			_ = decode.Text(&shown, bytes.NewReader(append([]byte("SEQ\x06"), body...)), "name")
			return shown.text
		}
		whole := show(body)
		if start := show(body[:cut%uint(len(body)+1)]); !bytes.HasPrefix(whole, start) {
			t.Fatalf("its start shows %q, and all of it %q", start, whole)
		}
	})
}

// variable is Hadoop's WritableUtils.writeVLong.
func variable(n int64) []byte {
	if -112 <= n && n <= 127 {
		return []byte{byte(n)}
	}
	first := -112
	if n < 0 {
		first, n = -120, ^n
	}
	size := (bits.Len64(uint64(n)) + 7) / 8
	return append([]byte{byte(first - size)}, binary.BigEndian.AppendUint64(nil, uint64(n))[8-size:]...)
}

func FuzzRecord(f *testing.F) {
	f.Add(int64(-113), "text")
	f.Add(int64(-1<<63), strings.Repeat("long", 100))
	f.Fuzz(checkRecord)
}

func checkRecord(t *testing.T, key int64, value string) {
	text := func(s string) []byte { return append(variable(int64(len(s))), s...) }
	length := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	k, v := variable(key), text(value)
	file := slices.Concat([]byte("SEQ\x06"), text("org.apache.hadoop.io.VLongWritable"), text("org.apache.hadoop.io.Text"),
		make([]byte, 2+4+16), length(len(k)+len(v)), length(len(k)), k, v)
	var got strings.Builder
	if err := decode.Text(&got, bytes.NewReader(file), "name"); err != nil || got.String() != fmt.Sprintf("%d\t%s\n", key, value) {
		t.Fatalf("got %.200q, %v", &got, err)
	}
}
