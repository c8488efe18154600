package pipe

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/jobs"
)

// A program's lines do not depend on how the pipe delivers them.
func FuzzOutputLines(f *testing.F) {
	f.Add("a\r\nb\r\rc\n\nd\r", uint8(1), false)
	f.Add("a\r\nb", uint8(0), true)
	f.Fuzz(func(t *testing.T, printed string, extra uint8, untouched bool) {
		want := printed
		if !untouched {
			want = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(printed)
		}
		if want != "" && !strings.HasSuffix(want, "\n") {
			want += "\n"
		}
		var reads []io.Reader
		for piece := range slices.Chunk([]byte(printed), 1+int(extra)) {
			reads = append(reads, bytes.NewReader(piece))
		}
		var got []byte
		err := eachBatch(io.MultiReader(reads...), untouched, func(lines jobs.Lines) error {
			got = append(got, lines...)
			return nil
		})
		if err != nil || string(got) != want {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}
