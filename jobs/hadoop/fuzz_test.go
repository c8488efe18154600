package hadoop_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/ring/ringtest"
)

type property struct {
	Name  string `xml:"name"`
	Value string `xml:"value"`
}

// A file's properties are the same once they have been written out plainly.
func FuzzConf(f *testing.F) {
	f.Add([]byte(`<?xml version="1.0" encoding="ISO-8859-1"?><configuration><property><name> a </name><value>&lt;<![CDATA[&]]></value>
		<final>true</final></property><configuration><property name="b" value="1"/></configuration></configuration>`))
	file := filepath.Join(f.TempDir(), "job.xml")
	f.Fuzz(func(t *testing.T, content []byte) {
		read := func(content []byte) (all []property, err error) {
			ringtest.Must(t, os.WriteFile(file, content, 0o600))
			err = hadoop.ReadConf(file, func(name, value string) { all = append(all, property{name, value}) })
			return all, err
		}
		first, err := read(content)
		if err != nil {
			return
		}
		plain, err := xml.Marshal(struct {
			XMLName xml.Name   `xml:"configuration"`
			All     []property `xml:"property"`
		}{All: first})
		ringtest.Must(t, err)
		if again, err := read(plain); err != nil || !slices.Equal(again, first) {
			t.Fatalf("%q came back as %q, %v", first, again, err)
		}
	})
}

// References cannot make a value grow without bound, and text that has none stays as it is.
func FuzzExpand(f *testing.F) {
	f.Add("${b}${b}${b}", "${c}${c}${a}", "x${b}${none}")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		settings := map[string]string{"a": a, "b": b, "c": c}
		hadoop.Expand(settings)
		const substitutions = 20
		if got := settings["a"]; len(got) > len(a)+substitutions*max(len(b), len(c)) || !strings.Contains(a, "${") && got != a {
			t.Fatalf("it became %q", got)
		}
	})
}

func FuzzSplitPaths(f *testing.F) {
	f.Add("a,{b,{c,d}}/e,,f")
	f.Fuzz(func(t *testing.T, list string) {
		paths := hadoop.SplitPaths(list)
		if strings.Join(paths, ",") != list || !strings.Contains(list, "{") && !slices.Equal(paths, strings.Split(list, ",")) {
			t.Fatalf("got %q", paths)
		}
		for i := 1; i < len(paths); i++ {
			if before := strings.Join(paths[:i], ","); strings.Count(before, "{") > strings.Count(before, "}") {
				t.Fatalf("%q is cut inside braces", paths)
			}
		}
	})
}
