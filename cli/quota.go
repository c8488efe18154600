package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/cli/shell"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/display"
	"github.com/starling/starling/ring/errs"
)

// quotaUse is a directory's limits, which are absent where it has none, and what counts against them.
type quotaUse struct {
	Path       string `json:"path"`
	Names      int64  `json:"names"`
	NameQuota  *int64 `json:"name_quota,omitempty"`
	Space      int64  `json:"space"`
	SpaceQuota *int64 `json:"space_quota,omitempty"`
}

func quotaCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "quota DIR...", Short: "Show or set the limits of directories", Args: cobra.MinimumNArgs(1),
		Long: `Show the limits of directories and their use, after setting any that are given. Setting takes the cluster's secret.

Names are the files and directories of the tree, itself included. Space is the bytes of all copies.`,
		Example: "  peer quota --space 3TiB --names 100000 /user/alice\n  peer quota --space none /user/alice",
	}
	var change files.QuotaChange
	command.Flags().Func("names", "allow this `NUMBER` of names, or with none any", func(text string) (err error) {
		change.Names, err = parseLimit(text, 1)
		return err
	})
	command.Flags().Func("space", "allow this `SIZE`, or with none any", func(text string) (err error) {
		change.Space, err = parseLimit(text, 0)
		return err
	})
	asJSON := addJSONFlag(command)
	return connected(command, func(command *cobra.Command, cluster *client.Client, args []string) (failure error) {
		uses := []quotaUse{}
		for _, typed := range args {
			use, err := applyQuota(command.Context(), cluster, typed, change)
			if err != nil {
				complain(command, err)
				failure = errReported
				continue
			}
			uses = append(uses, use)
		}
		if *asJSON {
			return cmp.Or(printJSON(command.OutOrStdout(), uses), failure)
		}
		return cmp.Or(printQuotas(command.OutOrStdout(), uses), failure)
	})
}

// parseLimit reads "none", or a number that may end in a unit. As in Hadoop, every unit is a power of 1024.
func parseLimit(text string, least int64) (*int64, error) {
	if text == "none" {
		return new(int64(files.NoQuota)), nil
	}
	limit, err := config.ParseSize(text, least)
	if err != nil {
		return nil, misuse("%q is not a limit: give a number from %d up, such as 5000 or 50g", text, least)
	}
	return &limit, nil
}

func applyQuota(ctx context.Context, cluster *client.Client, typed string, change files.QuotaChange) (use quotaUse, err error) {
	if use.Path, err = shell.ClusterPath(ctx, cluster, typed); err == nil && change != (files.QuotaChange{}) {
		err = cluster.SetQuota(ctx, use.Path, change)
	}
	if err != nil {
		return use, err
	}
	summary, err := cluster.Summarize(ctx, use.Path)
	if err == nil && summary.Dirs == 0 {
		err = errs.NotDirectory.At(use.Path)
	}
	use.Names, use.Space = summary.Dirs+summary.Files, summary.Space
	if summary.Quota.Names != files.NoQuota {
		use.NameQuota = &summary.Quota.Names
	}
	if summary.Quota.Space != files.NoQuota {
		use.SpaceQuota = &summary.Quota.Space
	}
	return use, err
}

func printQuotas(w io.Writer, uses []quotaUse) error {
	if len(uses) == 0 {
		return nil
	}
	table := newTable(w)
	fmt.Fprintln(table, "NAMES\tOF\tSPACE\tOF\tDIRECTORY")
	for _, use := range uses {
		names, space := "any", "any"
		if use.NameQuota != nil {
			names = strconv.FormatInt(*use.NameQuota, 10)
		}
		if use.SpaceQuota != nil {
			space = display.Size(*use.SpaceQuota)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", use.Names, names, display.Size(use.Space), space, terminal.Printable(use.Path))
	}
	return table.Flush()
}
