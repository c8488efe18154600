package shell

import (
	"io/fs"
	"testing"

	"github.com/starling/starling/peer/display"
)

func TestParseMode(t *testing.T) {
	for _, c := range []struct {
		text  string
		old   fs.FileMode
		isDir bool
		want  string
	}{
		{"750", fs.ModeSticky | 0o777, true, "750"},
		{"1777", 0, true, "1777"},
		{"u+x,u-w", 0o644, false, "544"},
		{"go=r", 0o777, false, "744"},
		{"a+X", 0o644, false, "644"},
		{"a+X", 0o744, false, "755"},
		{"+X", 0o600, true, "711"},
		{"o-t", fs.ModeSticky | 0o777, true, "777"},
	} {
		change, valid := parseMode(c.text)
		if !valid || display.Octal(change(c.old, c.isDir)) != c.want {
			t.Errorf("%q does not turn %v into %s", c.text, c.old, c.want)
		}
	}
	for _, text := range []string{"", "75", "788", "4755", "u", "u+", "u+s", "u+x,"} {
		if _, valid := parseMode(text); valid {
			t.Errorf("%q passed for a mode", text)
		}
	}
}
