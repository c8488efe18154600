package hadoop_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/ring/ringtest"
)

func TestReadConf(t *testing.T) {
	const plain = "<configuration><property><name> a </name><value>é</value></property></configuration>"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + plain)
	ringtest.Must(t, err)
	for name, c := range map[string]struct{ content, want string }{
		"marked":     {"\ufeff" + plain, "a=é;"},
		"UTF-16":     {wide, "a=é;"},
		"Latin-1":    {`<?xml version="1.0" encoding="ISO-8859-1"?>` + strings.Replace(plain, "é", "\xe9", 1), "a=é;"},
		"nested":     {`<configuration><property name="b" value="1"/>` + plain + "</configuration>", "b=1;a=é;"},
		"an include": {`<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="b.xml"/></configuration>`, "includes are not"},
		"nameless":   {"<configuration><property><value>1</value></property></configuration>", `the property with the value "1" has no name`},
		"other XML":  {"<project/>", "it is not an XML file"},
		"too large":  {plain + strings.Repeat(" ", 4<<20), "it is over the limit of 4 MiB"},
		"not XML":    {"a=1\n", "it is not an XML file"},
	} {
		file := filepath.Join(t.TempDir(), "job.xml")
		ringtest.Must(t, os.WriteFile(file, []byte(c.content), 0o600))
		var got string
		if err := hadoop.ReadConf(file, func(name, value string) { got += name + "=" + value + ";" }); err != nil {
			got += err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
