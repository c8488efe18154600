package codec

import (
	"bufio"
	"bytes"
	"io"
	"testing"

	"github.com/starling/starling/ring/ringtest"
)

// An archive gives its text back, and never passes for whole when it is cut.
func FuzzRoundTrip(f *testing.F) {
	for i := range codecs {
		f.Add(uint(i), []byte("some text, some text\n"), uint(9))
	}
	f.Fuzz(func(t *testing.T, which uint, plain []byte, cut uint) {
		c := codecs[which%uint(len(codecs))]
		plain = plain[:min(len(plain), blockSize)] // Hadoop's framing cannot show a cut between blocks
		archive := write(t, c.NewWriter, plain)
		if got, err := read(c, archive); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("%s: got %q, %v", c.Extension, got, err)
		}
		if got, err := read(c, archive[:1+cut%uint(len(archive)-1)]); err == nil {
			t.Fatalf("%s: a cut archive gave %q", c.Extension, got)
		}
	})
}

// Whatever lengths an archive claims, its first MiB costs no more than the largest window or a block and its chunk.
func FuzzMemory(f *testing.F) {
	for i, c := range codecs {
		f.Add(uint(i), write(f, c.NewWriter, bytes.Repeat([]byte("text\n"), 100)))
		f.Add(uint(i), []byte("\xff\xff\xff\xf0\x7f\xff\xff\xff"))
	}
	f.Fuzz(func(t *testing.T, which uint, archive []byte) {
		ringtest.AllocatesAtMost(t, 2*max(maxZstdWindow, 2*maxBlock)+16<<20, func() {
			if r, err := codecs[which%uint(len(codecs))].NewReader(bufio.NewReader(bytes.NewReader(archive))); err == nil {
				defer r.Close()
				_, _ = io.CopyN(io.Discard, r, 1<<20)
			}
		})
	})
}
