package shell

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/peer/display"
)

// A mode touches only rights, can be read back from what ls or stat prints, and is its clauses one after another.
func FuzzMode(f *testing.F) {
	f.Add("u+x,go=r,+t", uint16(0o640), false)
	f.Add("1777", uint16(0), true)
	f.Fuzz(func(t *testing.T, text string, bits uint16, isDir bool) {
		change, valid := parseMode(text)
		if !valid {
			return
		}
		old := fs.FileMode(bits).Perm()
		mode := change(old, isDir)
		printed := strings.Repeat("0", max(0, 3-len(display.Octal(mode)))) + display.Octal(mode)
		if again, valid := parseMode(printed); !valid || again(0, isDir) != mode {
			t.Fatalf("%v does not come back from %s", mode, printed)
		}
		for clause := range strings.SplitSeq(text, ",") {
			step, _ := parseMode(clause)
			old = step(old, isDir)
		}
		if old != mode && !strings.Contains(text, "X") { // which looks at the mode before any clause
			t.Fatalf("it gives %v, and its clauses %v", mode, old)
		}
	})
}

// A path that is printed leads to the same place when it is typed again.
func FuzzLocation(f *testing.F) {
	for _, typed := range []string{"hdfs://host:1/a//b", "FILE:/a", "s3a://bucket", "a:b", "hdfs:////a"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		l, err := locate(typed)
		if err != nil {
			return
		}
		again, err := locate(l.prefix() + l.path)
		if err != nil || again.prefix() != l.prefix() || path.Clean(again.path) != path.Clean(l.path) || l.scheme == "" && l.path != typed {
			t.Fatalf("%+v came back as %+v, %v", l, again, err)
		}
	})
}

// Operands are words that were typed, in their order, and as many as the command takes.
func FuzzCommandLine(f *testing.F) {
	for _, line := range []string{"-D a=b -ls -Rh /a -- -b", "put -t4 --replication=2 -f a b", "chmod -R -w a", "cp -ptop a b", "count -t x -q a"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		words := strings.Split(typed, " ")
		if strings.Contains(typed, "conf") { // which would read the file that it names
			return
		}
		line, err := parse(slices.Clone(words))
		if err != nil || *line.help {
			return
		}
		if count := len(line.operands); count < line.command.least || count > line.command.most {
			t.Fatalf("%s got %d operands", line.command.names[0], count)
		}
		for _, operand := range line.operands {
			at := slices.Index(words, operand)
			if at < 0 {
				t.Fatalf("the operands are %q", line.operands)
			}
			words = words[at+1:]
		}
	})
}
