package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/cli/shell"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/display"
)

func fsckCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "fsck [PATH]", Short: "Name every file that is damaged or short of copies", Args: cobra.MaximumNArgs(1),
		Long: `Read every copy of every file under PATH, or under /, and name those that are missing, damaged or short of
copies. A damaged copy that has a sound twin is then replaced. The exit code is 1 if any file is missing or damaged.`,
	}
	request := api.FsckRequest{Path: "/"}
	command.Flags().BoolVar(&request.Quick, "quick", false, "count copies without reading them")
	asJSON := addJSONFlag(command)
	return connected(command, func(command *cobra.Command, cluster *client.Client, args []string) (err error) {
		if len(args) == 1 {
			if request.Path, err = shell.ClusterPath(command.Context(), cluster, args[0]); err != nil {
				return err
			}
		}
		result := struct {
			fsck.Totals
			Problems []fsck.Finding `json:"problems"`
		}{Problems: []fsck.Finding{}}
		if *asJSON {
			result.Totals, err = cluster.Fsck(command.Context(), request, func(p fsck.Progress) { result.Problems = append(result.Problems, p.Findings...) })
			if err == nil {
				err = printJSON(command.OutOrStdout(), result)
			}
		} else if result.Totals, err = checkFiles(command, cluster, request); err == nil {
			printTotals(command.OutOrStdout(), result.Totals)
		}
		if err == nil && result.Missing+result.Damaged > 0 {
			return errReported
		}
		return err
	})
}

// checkFiles prints each finding as it comes.
func checkFiles(command *cobra.Command, cluster *client.Client, request api.FsckRequest) (fsck.Totals, error) {
	bar := terminal.NewBar(-1)
	defer func() { _ = bar.Clear() }() // a terminal that cannot be written to is no failure of the check
	return cluster.Fsck(command.Context(), request, func(progress fsck.Progress) {
		_ = bar.Clear()
		for _, f := range progress.Findings {
			detail := fmt.Sprintf("%s, down to %d of %d copies", display.Plural(f.Blocks, "block"), f.Copies, f.Wanted)
			if f.DamagedCopies > 0 {
				detail += "; " + display.Plural(f.DamagedCopies, "damaged copy")
			}
			fmt.Fprintf(command.OutOrStdout(), "%-16s  %s  (%s)\n", f.Problem, terminal.Printable(f.Path), detail)
		}
		_ = bar.Set64(progress.Totals.Bytes)
	})
}

func printTotals(w io.Writer, t fsck.Totals) {
	fmt.Fprintf(w, "Checked %s, %s, %s: ", display.Plural(t.Files, "file"), display.Plural(t.Blocks, "block"), display.Size(t.Bytes))
	if t.Missing+t.Damaged+t.UnderReplicated == 0 {
		fmt.Fprintln(w, "all healthy.")
	} else {
		fmt.Fprintf(w, "%d missing, %d damaged, %d under-replicated.\n", t.Missing, t.Damaged, t.UnderReplicated)
	}
}
