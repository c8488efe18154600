package build

import (
	"runtime/debug"
	"testing"
)

func TestDescribe(t *testing.T) {
	tagged := &debug.BuildInfo{
		Main:     debug.Module{Version: "v1.2.3"},
		Settings: []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: "false"}},
	}
	for recorded, want := range map[*debug.BuildInfo][2]string{nil: {"(devel)", ""}, {}: {"(devel)", ""}, tagged: {"v1.2.3", "abc"}} {
		if got := describe(recorded); [2]string{got.Version, got.Commit} != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
