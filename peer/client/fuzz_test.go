package client_test

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs/glob"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

type memoryTree struct{ fs.FS }

func (m memoryTree) Stat(_ context.Context, name string) (files.Info, error) {
	info, err := fs.Stat(m, path.Clean("."+name))
	if err != nil {
		return files.Info{}, errs.NotFound
	}
	return files.Info{Name: info.Name(), IsDir: info.IsDir()}, nil
}

func (m memoryTree) List(ctx context.Context, dir string) iter.Seq2[files.Info, error] {
	return func(yield func(files.Info, error) bool) {
		entries, _ := fs.ReadDir(m, path.Clean("."+dir))
		for i := 0; i < len(entries) && yield(m.Stat(ctx, path.Join(dir, entries[i].Name()))); {
			i++
		}
	}
}

// A pattern finds the paths that it matches as a regular expression. Each byte of the input picks a piece of it.
func FuzzGlob(f *testing.F) {
	pieces := [][2]string{
		{"a", "a"}, {"b", "b"}, {"*", "[^/]*"}, {"?", "[^/]"}, {"a/", "a/"}, {"?/", "[^/]/"}, {"[^a]", "[^a/]"}, {`\,`, ","},
		{"{", "(?:"}, {",", "|"}, {"}", ")"}, {"[,b]", "[,b]"},
	}
	tree := memoryTree{fstest.MapFS{"a/a/a": {}, "a/a/ab": {}, "a/b": {}, "ab/ba": {}, "b/,": {}, "b/aab": {}, "aba": {}}}
	f.Add([]byte{8, 4, 2, 9, 1, 10, 3})
	f.Add([]byte{2, 8, 0, 9, 7, 10})
	f.Add([]byte{0, 2, 2, 2})
	f.Fuzz(func(t *testing.T, picks []byte) {
		pattern, expression, depth := "/", "^/", 0
		for _, pick := range picks[:min(len(picks), 16)] {
			piece := pieces[int(pick)%len(pieces)]
			if depth == 0 && (piece[0] == "," || piece[0] == "}") {
				continue
			}
			pattern, expression, depth = pattern+piece[0], expression+piece[1], depth+strings.Count(piece[0], "{")-strings.Count(piece[0], "}")
		}
		pattern += strings.Repeat("}", depth)
		twin := regexp.MustCompile(expression + strings.Repeat(")", depth) + "$")
		ringtest.Must(t, glob.Check(pattern))
		var got, want []string
		ringtest.Must(t, fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
			if name != "." && twin.MatchString("/"+name) {
				want = append(want, "/"+name)
			}
			return err
		}))
		matches, err := client.Glob(t.Context(), tree, pattern)
		for _, match := range matches {
			if !twin.MatchString(strings.TrimSuffix(match.Path, "/")+"/") || slices.Contains(want, match.Path) { // a last slash is dropped
				got = append(got, match.Path)
			}
		}
		if slices.Sort(want); !slices.Equal(got, want) || err != nil && !errors.Is(err, errs.NotFound) {
			t.Fatalf("%s finds %q and %v, not %q", pattern, got, err, want)
		}
	})
}
