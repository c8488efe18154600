package local_test

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/starling/starling/jobs"
)

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write([]byte(text))
	must(t, err)
	must(t, writer.Close())
	return out.String()
}

// archives holds the same three words in each kind of archive.
func archives(t *testing.T) map[string]string {
	const text = "one two\r\ntwo\n"
	// The standard library cannot write bzip2.
	bzip2, err := hex.DecodeString("425a68393141592653597fdd9aba00000451800012400002018480200021a347a9a10c081de8e21745e2ee48a70a120ffbb35740")
	must(t, err)
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	return map[string]string{"a.gz": gzipped(t, text), "a.bz2": string(bzip2), "a.ZST": string(encoder.EncodeAll([]byte(text), nil))}
}

func TestEveryFormGivesTheCleanResult(t *testing.T) {
	const utf16 = "\xff\xfeo\x00n\x00e\x00 \x00t\x00w\x00o\x00\r\x00\n\x00t\x00w\x00o\x00"
	files := archives(t)
	maps.Copy(files, map[string]string{
		"crlf":             "one two\r\ntwo\r\n",
		"cr":               "one two\rtwo\r",
		"no final newline": "one\ttwo\n\n\ftwo",
		"marké":            "\xef\xbb\xbfone two\ntwo\n",
		"utf16le":          utf16,
		"utf16be":          "\xfe\xff\x00" + utf16[2:len(utf16)-1],
		"utf16.gz":         gzipped(t, utf16),
		"members.GZ":       gzipped(t, "one t") + gzipped(t, "") + gzipped(t, "wo two"),
	})
	workIn(t, files)
	for name := range files {
		wantCounts(t, wordcount(name), "one\t1\ntwo\t2\n")
	}
}

func TestCutOffArchives(t *testing.T) {
	workIn(t, nil)
	for name, whole := range archives(t) {
		for size := range len(whole) {
			must(t, os.WriteFile(name, []byte(whole[:size]), 0o600))
			if status := wantFailure(t, jobs.Job{}, wordcount(name), name+": the archive is cut off"); status.Maps.Attempts != 1 {
				t.Fatalf("bad input was tried %d times", status.Maps.Attempts)
			}
		}
		must(t, os.WriteFile(name, []byte("this is plain text"), 0o600))
		wantFailure(t, jobs.Job{}, wordcount(name), name+": the archive is damaged")
	}
}

func TestDirectoriesAndPatterns(t *testing.T) {
	workIn(t, map[string]string{
		"in/a.txt": "a", "in/empty": "", "in/sub dir/b.txt": "b", "in/sub dir/deep/c.log": "c",
		"in/_skipped": "x", "in/.skipped/x.txt": "x",
		"d[1]/e.txt": "e", "d1/f.txt": "f", "elsewhere/g": "g",
	})
	must(t, os.Symlink("../elsewhere", "in/link"))
	must(t, os.Symlink("..", "in/sub dir/circle"))
	must(t, os.Symlink("nowhere", "in/dangling"))
	must(t, syscall.Mkfifo("in/pipe", 0o600))
	must(t, os.Mkdir("bare", 0o700))
	for inputs, words := range map[string]string{
		"in":                  "abcg",
		"./in/":               "abcg",
		"in/*.txt":            "a",
		"in/s*":               "bc",
		"in/sub dir/d*":       "c",
		"in/**/*.txt":         "ab",
		"*/*/b.txt":           "b",
		"{in/sub dir,d1}/?.*": "bf",
		"d[1]":                "e",
		"d[1]/*":              "e",
		"d[0-9]":              "f",
		"in/_skipped|d1":      "fx",
		"in/empty|bare":       "",
	} {
		want := ""
		for _, word := range words {
			want += string(word) + "\t1\n"
		}
		wantCounts(t, wordcount(strings.Split(inputs, "|")...), want)
	}
	wantCounts(t, wordcount("in/{"+strings.Repeat("absent,", 50)+"a.txt}"), "a\t1\n") // longer than any name
	wantFailure(t, jobs.Job{}, wordcount("in", "absent"), "input absent does not exist")
	wantFailure(t, jobs.Job{}, wordcount("in/a.txt/below"), "input in/a.txt/below does not exist")
	wantFailure(t, jobs.Job{}, wordcount("in/*.csv"), "matches nothing")
	wantFailure(t, jobs.Job{}, wordcount("in/pipe"), "not a file")
}

func TestOverlongLine(t *testing.T) {
	workIn(t, map[string]string{"long": "short\n" + strings.Repeat("x", jobs.MaxLine+1)})
	wantFailure(t, jobs.Job{}, wordcount("long"), "long: a line is longer than the limit of 16 MiB")
}

func TestOutputNeverDestroysInput(t *testing.T) {
	workIn(t, map[string]string{"data/in/a": "a", "data/in/old/part": "b", "other": "c"})
	must(t, os.Symlink("data", "alias"))
	wantFailure(t, jobs.Job{}, jobs.Spec{Name: "sort", Inputs: []string{"other"}, Output: "data"}, "output data already exists")
	for _, output := range []string{"data/in", "data/in/a", "data", "data/in/old", "alias/in", "data/../data/in/", "."} {
		wantFailure(t, jobs.Job{}, jobs.Spec{Name: "sort", Inputs: []string{"data/in"}, Output: output, Overwrite: true}, "would destroy the input")
	}
	wantFailure(t, jobs.Job{}, jobs.Spec{Name: "sort", Inputs: []string{"data"}, Output: "other/below"}, "not a directory")
}

func TestOutputNeverReplacesTheWorkingDirectory(t *testing.T) {
	workIn(t, map[string]string{"in": "a", "project/src/notes": "b"})
	must(t, os.Symlink("project/src", "shortcut"))
	top, err := os.Getwd()
	must(t, err)
	t.Chdir(filepath.Join(top, "shortcut"))
	for _, output := range []string{".", "..", "../src", top + "/project", top + "/project/src"} {
		wantFailure(t, jobs.Job{}, jobs.Spec{Name: "sort", Inputs: []string{top + "/in"}, Output: output, Overwrite: true}, "holds the working directory")
	}
}

func TestOutputAppearsWhole(t *testing.T) {
	workIn(t, map[string]string{"in": "a", "old/stale": "b", "file": "c"})
	wantFailure(t, jobs.Job{}, jobs.Spec{Name: "sort", Inputs: []string{"in"}, Output: "file", Overwrite: true}, "output file is a file")
	for _, output := range []string{"old", "new/parent/"} {
		_, err := run(t, jobs.Job{}, jobs.Spec{Name: "sort", Inputs: []string{"in"}, Output: output, Overwrite: true}, 0)
		must(t, err)
	}
	want := strings.Fields(`file in
		new new/parent new/parent/_SUCCESS new/parent/part-r-00000 old old/_SUCCESS old/part-r-00000`)
	if got := tree(t); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnArchiveThatIsReadAhead(t *testing.T) {
	const lines = 150_000
	var text strings.Builder
	for random := rand.New(rand.NewPCG(1, 1)); text.Len() < lines*17; {
		fmt.Fprintf(&text, "%016x\n", random.Uint64())
	}
	archive := gzipped(t, text.String())
	workIn(t, map[string]string{"whole.gz": archive, "cut.gz": archive[:len(archive)-100]})
	status, err := run(t, jobs.Job{}, wordcount("whole.gz"), 64<<20)
	if err != nil || status.Counters.InputRecords != lines || len(archive) < 1<<20+100 {
		t.Fatalf("an archive of %d bytes gave %d lines, %v", len(archive), status.Counters.InputRecords, err)
	}
	must(t, os.RemoveAll("out"))
	wantFailure(t, jobs.Job{}, wordcount("cut.gz"), "the archive is cut off")
}
