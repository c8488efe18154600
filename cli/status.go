package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
)

func statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show the peers and the health of the data", Args: cobra.NoArgs}
	asJSON := addJSONFlag(command)
	return connected(command, func(command *cobra.Command, cluster *client.Client, _ []string) error {
		status, err := cluster.Status(command.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), status)
		}
		return printStatus(command.OutOrStdout(), status)
	})
}

func printStatus(w io.Writer, status api.Status) error {
	table := newTable(w)
	fmt.Fprintln(table, "PEER\tADDRESS\tSTATE\tZONE\tFREE\tTASKS\tSHARDS LED")
	alive, repairing := 0, 0
	for _, p := range status.Peers {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t", p.ID.Short(), p.Listen, p.State, printable(cmp.Or(string(p.Zone), "-")))
		if p.Slots == 0 {
			fmt.Fprintln(table, "-\t-\t-")
		} else {
			fmt.Fprintf(table, "%s of %s\t%d/%d\t%d\n", size(p.Free), size(p.Capacity), p.Tasks, p.Slots, p.ShardsLed)
		}
		if repairing += p.Repairing; p.State == api.Alive {
			alive++
		}
	}
	fmt.Fprintf(table, "\n%d of %s alive. ", alive, plural(len(status.Peers), "peer"))
	if status.UnderReplicated > 0 {
		fmt.Fprintf(table, "Short of copies: %s. ", plural(status.UnderReplicated, "block"))
	}
	switch {
	case !status.Available:
		fmt.Fprintln(table, "Unavailable: part of the ledger has no majority or is electing a leader.")
	case status.Settled:
		fmt.Fprintln(table, "Settled: nothing is left to move or repair.")
	default:
		fmt.Fprintf(table, "Not settled: %s to move or repair.\n", plural(repairing, "copy"))
	}
	return table.Flush()
}
