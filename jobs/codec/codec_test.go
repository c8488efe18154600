package codec

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

func write(t testing.TB, newWriter func(io.Writer) (io.WriteCloser, error), plain []byte) []byte {
	t.Helper()
	var archive bytes.Buffer
	w, err := newWriter(&archive)
	if err != nil {
		t.Fatal(err)
	}
	for piece := range slices.Chunk(plain, 70_000) {
		_, failure := w.Write(piece)
		err = cmp.Or(err, failure)
	}
	if err := cmp.Or(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func read(c *Codec, archive []byte) ([]byte, error) {
	r, err := c.NewReader(bufio.NewReader(bytes.NewReader(archive)))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func TestArchivesAreReadAloneAndJoined(t *testing.T) {
	noise := make([]byte, blockSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, c := range codecs {
		var archives, all []byte
		for _, plain := range [][]byte{nil, []byte("a\n"), noise, nil, bytes.Repeat([]byte("some text\n"), blockSize/4)} {
			archive := write(t, c.NewWriter, plain)
			if got, err := read(c, archive); err != nil || len(archive) == 0 || !bytes.Equal(got, plain) {
				t.Fatalf("%s: %d bytes were stored in %d, and came back as %d: %v", c.Extension, len(plain), len(archive), len(got), err)
			}
			if _, err := read(c, archive[:len(archive)-1]); err == nil {
				t.Errorf("%s: an archive of %d bytes passed for whole without its last byte", c.Extension, len(plain))
			}
			archives, all = append(archives, archive...), append(all, plain...)
		}
		if got, err := read(c, archives); err != nil || !bytes.Equal(got, all) {
			t.Errorf("%s: joined archives gave %d of %d bytes: %v", c.Extension, len(got), len(all), err)
		}
	}
}

func TestFramingOfOtherToolsIsRead(t *testing.T) {
	for name, newWriter := range map[string]func(io.Writer) (io.WriteCloser, error){
		"a.lz4":    func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil },
		"a.snappy": func(w io.Writer) (io.WriteCloser, error) { return snappy.NewBufferedWriter(w), nil },
	} {
		archive := write(t, newWriter, []byte("text"))
		if got, err := read(ForFile(name), slices.Concat(archive, archive)); err != nil || string(got) != "texttext" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"org.apache.hadoop.io.compress.DefaultCodec": ".deflate", "DeflateCodec": ".deflate", "BZip2Codec": ".bz2",
		"ZStandardCodec": ".zst", "gzip": ".gz", ".lz4": ".lz4", "snappy": ".snappy",
	} {
		if c, err := Named(name); err != nil || c.Extension != want {
			t.Errorf("%s: got %v, %v", name, c, err)
		}
	}
	if _, err := Named("com.hadoop.compression.lzo.LzoCodec"); err == nil || !strings.Contains(err.Error(), "gzip (.gz)") {
		t.Errorf("an unknown codec gave %v", err)
	}
	if ForFile("a.GZ") != Gzip || ForFile("gzip") != nil || ForFile("a.gz/b") != nil {
		t.Error("a file's codec does not follow its extension")
	}
}
