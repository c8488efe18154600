package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
)

const timeLayout = "2006-01-02 15:04"

func complain(command *cobra.Command, err error) {
	for line := range strings.Lines(err.Error()) {
		if line = printableLine(line); line != "" && line[0] != ' ' { // an indented one continues the last
			line = command.CommandPath() + ": " + line
		}
		fmt.Fprintln(command.ErrOrStderr(), line)
	}
}

// printableLine is for a line of a message or a log, where a tab is only an indent.
func printableLine(line string) string {
	return terminal.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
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
