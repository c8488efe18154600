package checksum_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/starling/starling/blockstore/checksum"
)

func numberedLines(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%09d\n", i)
	}
	return text.String()
}

// The values are those that HDFS 3.5.0 gives.
func TestMD5AgreesWithHDFS(t *testing.T) {
	large := numberedLines(250_000)
	for _, c := range []struct {
		content   string
		blockSize int64
		want      string
	}{
		{"", 1 << 20, "MD5-of-0MD5-of-0CRC32 00000000000000000000000070bc8f4b72a86921468bf8e8441dce51"},
		{large[:3000], 1 << 20, "MD5-of-0MD5-of-512CRC32C 0000020000000000000000002805625d20515172645b0c70c3e76811"},
		{large, 2 << 20, "MD5-of-4096MD5-of-512CRC32C 000002000000000000001000849082269b8d62bb9a7163d44a9da375"},
		{large[:2<<20], 1 << 20, "MD5-of-2048MD5-of-512CRC32C 000002000000000000000800dc1923d98c3005f2c76535e7cf3e0e4d"},
		{large, 1 << 20, "MD5-of-2048MD5-of-512CRC32C 00000200000000000000080035371420cd5b9da3e3ccef9faf4c77ca"},
		{large + large, 1 << 20, "MD5-of-2048MD5-of-512CRC32C 000002000000000000000800f4aa92a2502af089075ffbf6ca4016dd"},
	} {
		sum, err := checksum.MD5(iotest.HalfReader(strings.NewReader(c.content)), c.blockSize)
		if got := fmt.Sprintf("%s %x", sum.Algorithm, sum.Bytes); err != nil || got != c.want {
			t.Errorf("%d bytes in blocks of %d give %s and %v, want %s", len(c.content), c.blockSize, got, err, c.want)
		}
	}
}

func TestCompositeAgreesWithHDFS(t *testing.T) {
	sum, err := checksum.Composite(strings.NewReader(numberedLines(250_000)))
	if got := hex.EncodeToString(sum.Bytes); err != nil || got != "c720235b" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestACutStreamHasNoChecksum(t *testing.T) {
	cut := io.MultiReader(strings.NewReader("start"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := checksum.MD5(cut, 1<<20); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
