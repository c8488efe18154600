package webhdfs

import (
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/starling/starling/peer/display"
	"github.com/starling/starling/peer/web"
)

// Each parameter is refused or means what it says, and a refusal repeats none of them.
func FuzzParameters(f *testing.F) {
	f.Add("offset=5&LENGTH=null&Permission=1777&overwrite=TRUE&destination=%2Fa%2F..%2Fb&renameoptions=overwrite,+none")
	f.Add("offset=-1&permission=2000&destination=a")
	f.Fuzz(func(t *testing.T, query string) {
		p := parameters{values: web.Parameters(&http.Request{URL: &url.URL{RawQuery: query}})}
		offset, length := p.span()
		mode, overwrite := display.Octal(*p.mode(0o755)), p.flag("overwrite", false)
		destination, options := p.absolute("destination", p.text("destination")), p.words("renameoptions", "NONE", "OVERWRITE")
		if p.bad != nil {
			for _, value := range p.values {
				if len(value) > 40 && strings.Contains(p.bad.Error(), value) {
					t.Fatalf("%v repeats a value", p.bad)
				}
			}
			return
		}
		digits := func(text string) string { return strings.TrimLeft(text, "+-0") }
		if min(offset, length) < 0 || digits(strconv.FormatInt(offset, 10)) != digits(p.scalar("offset")) ||
			p.scalar("permission") != "" && digits(mode) != digits(p.scalar("permission")) ||
			overwrite != strings.EqualFold(p.text("overwrite"), "true") ||
			!path.IsAbs(destination) || strings.Contains(destination+"/", "/../") || len(options) > 2 {
			t.Fatalf("got %d, %d, %s, %t, %q and %v", offset, length, mode, overwrite, destination, options)
		}
	})
}
