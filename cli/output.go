package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/starling/starling/blockstore/copies"
)

const timeLayout = "2006-01-02 15:04"

// printable escapes whatever in a name or a message could control a terminal or start a line.
func printable(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

func complain(command *cobra.Command, err error) {
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintf(command.ErrOrStderr(), "%s: %s\n", command.CommandPath(), printable(strings.TrimSuffix(line, "\n")))
	}
}

func warnOfShortfall(command *cobra.Command, s copies.Shortfall) {
	if s.Wanted > 0 {
		fmt.Fprintf(command.ErrOrStderr(), "warning: stored on %d peers instead of %d; the missing copies will be made when a peer can take them\n", s.Copies, s.Wanted)
	}
}

func addJSONFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print JSON")
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func plural(count int, noun string) string { return english.Plural(count, noun, "") }

// newBar returns a progress bar that shows only on a terminal, and clears itself. With a total of -1 it counts bytes.
func newBar(total int64) *progressbar.ProgressBar {
	options := []progressbar.Option{
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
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
