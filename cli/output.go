package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
)

const timeLayout = "2006-01-02 15:04"

func complain(command *cobra.Command, err error) {
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintf(command.ErrOrStderr(), "%s: %s\n", command.CommandPath(), terminal.Printable(strings.TrimSuffix(line, "\n")))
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
