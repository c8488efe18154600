// Package terminal is what every command needs in order to talk to a person.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/peer/display"
)

// Is reports whether a file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Printable escapes whatever in a name or a message could control a terminal or start a line.
func Printable(text string) string {
	return Replace(text, func(odd string) string { return strings.Trim(strconv.Quote(odd), `"`) })
}

// Replace rewrites each control character, and each byte that is not UTF-8.
func Replace(text string, with func(odd string) string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) {
			safe.WriteString(with(text[:size]))
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// WarnOfShortfall says so if data has fewer copies than it should.
func WarnOfShortfall(w io.Writer, s copies.Shortfall) {
	if s.Wanted > 0 {
		fmt.Fprintf(w, "warning: stored on %s instead of %d; the missing copies will be made when a peer can take them\n",
			display.Plural(s.Copies, "peer"), s.Wanted)
	}
}

// NewBar returns a progress bar that shows only on a terminal, and clears itself. With a total of -1 it counts bytes.
func NewBar(total int64) *progressbar.ProgressBar {
	options := []progressbar.Option{
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(Is(os.Stderr)),
		progressbar.OptionThrottle(100 * time.Millisecond),
		progressbar.OptionSetWidth(24),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	}
	if total < 0 {
		options = append(options, progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true),
			progressbar.OptionShowCount(), progressbar.OptionShowTotalBytes(false))
	}
	return progressbar.NewOptions64(total, options...)
}
