package sandbox

import (
	"archive/tar"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// An archive writes nothing beside its directory, and no more than its limits. Each line is an entry's kind, its name,
// a space and its content or target.
func FuzzUnpack(f *testing.F) {
	f.Add("0a/b text\n2up ..\n0up/planted x", false)
	f.Add("5dir \n1hard ../archive\n0hard x", false)
	f.Add("2a b\n0b/../../planted x\n0a/b/c/d/e/f/g/h/i x", true)
	f.Fuzz(func(t *testing.T, listing string, asZip bool) {
		var members []member
		for line := range strings.Lines(listing) {
			name, content, _ := strings.Cut(strings.TrimSuffix(line[1:], "\n"), " ")
			// Only relative names that climb a little, so that a failure stays in the test's own directory.
			if name == "" || strings.HasSuffix(name, "/") || strings.Contains(line, "\x00") || len(line) > 200 ||
				name[0] == '/' || strings.HasPrefix(content, "/") || strings.Count(listing, "..") > 2 {
				return
			}
			members = append(members, member{[]byte{tar.TypeReg, tar.TypeLink, tar.TypeSymlink, tar.TypeDir}[min(line[0]%8, 3)], name, content})
		}
		pack, format := packTar, tarred
		if asZip {
			pack, format = packZip, zipped
		}
		root, packed := t.TempDir(), pack(t, members...)
		beside := filepath.Join(root, "one", "two")
		archive, dir := filepath.Join(beside, "archive"), filepath.Join(beside, "dir")
		must(t, os.MkdirAll(beside, 0o700))
		must(t, os.WriteFile(archive, []byte(packed), 0o600))
		limit := limits{bytes: 100, entries: 8}
		_, _ = unpack(t.Context(), archive, format, dir, limit, func(int64) error { return nil })
		var inside, outside int
		must(t, filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
			if strings.HasPrefix(name, dir+"/") {
				inside++
			} else {
				outside++
			}
			return err
		}))
		if kept, err := os.ReadFile(archive); err != nil || string(kept) != packed || outside != 5 || inside > limit.entries {
			t.Fatalf("there are %d entries inside and %d outside, or the archive has changed: %v", inside, outside, err)
		}
	})
}
