package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/display"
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
	fmt.Fprintln(table, "PEER\tADDRESS\tSTATE\tZONE\tSTORED\tFREE\tTASKS\tSHARDS LED\tTO REPAIR\tVERSION")
	alive, silent := 0, 0
	for _, p := range status.Peers {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t", p.ID.Short(), p.Listen, p.State, terminal.Printable(cmp.Or(string(p.Zone), "-")))
		repair := "-"
		if p.RepairingBytes > 0 {
			repair = display.Plural(p.Repairing, "block") + ", " + display.Size(p.RepairingBytes)
		}
		if !p.Answered() {
			fmt.Fprintln(table, "-\t-\t-\t-\t-\t-")
		} else {
			fmt.Fprintf(table, "%s\t%s of %s\t%d/%d\t%d\t%s\t%s\n",
				display.Size(p.Stored), display.Size(p.Free), display.Size(p.Capacity), p.Tasks, p.Slots, p.ShardsLed, repair, terminal.Printable(p.Version))
		}
		if p.State != api.Dead {
			if alive++; !p.Answered() {
				silent++
			}
		}
	}
	fmt.Fprintf(table, "\n%d of %s alive. ", alive, display.Plural(len(status.Peers), "peer"))
	if silent > 0 {
		fmt.Fprintf(table, "%d of those did not answer, and may have just died. ", silent)
	}
	switch {
	case !status.Available:
		fmt.Fprintln(table, "Unavailable: part of the ledger has no majority or is electing a leader.")
	case status.CanLose == 0:
		fmt.Fprintln(table, "No more can be lost safely.")
	default:
		fmt.Fprintf(table, "Any %d can be lost safely.\n", status.CanLose)
	}
	if status.UnderReplicated > 0 {
		fmt.Fprintf(table, "Short of copies: %s.\n", display.Plural(status.UnderReplicated, "block"))
	}
	if status.Settled {
		fmt.Fprintln(table, "Settled: nothing is left to move or repair among the live peers.")
	} else if status.Available {
		fmt.Fprintln(table, "Not settled: blocks or ledger replicas are being checked or moved, or wait for a silent peer.")
	}
	printRecovery(table, status.Recovery)
	return table.Flush()
}
