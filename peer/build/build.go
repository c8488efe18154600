// Package build says what the running binary was made from.
package build

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// Info describes a binary.
type Info struct {
	// Version is a release's tag, or Go's pseudo-version of a commit. It ends in "+dirty" if the checkout had changes,
	// and is "(devel)" if Go was told of no version, as under "go run".
	Version string `json:"version"`
	// Commit is empty unless the binary was built in a checkout.
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// This describes the running binary.
var This = sync.OnceValue(func() Info {
	recorded, _ := debug.ReadBuildInfo() // nil for a binary that was not built as a module
	return describe(recorded)
})

func describe(recorded *debug.BuildInfo) Info {
	info := Info{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if recorded == nil {
		return info
	}
	if recorded.Main.Version != "" {
		info.Version = recorded.Main.Version
	}
	for _, setting := range recorded.Settings {
		if setting.Key == "vcs.revision" {
			info.Commit = setting.Value
		}
	}
	return info
}
