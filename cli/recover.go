package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/display"
	"github.com/starling/starling/ring"
)

func recoverCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "recover", Short: "Bring back a cluster whose majority is gone for good", Args: cobra.NoArgs,
		Long: `Bring back a cluster whose majority is gone for good. Start every peer that is left first.

  peer recover           says what would be given up, and changes nothing
  peer recover --yes     goes on with the live peers alone, and reports what is lost
  peer recover --accept  lets the cluster free space again

The dead peers can never return to the recovered cluster. If any of them may yet start, wait for it instead.`,
	}
	agreed := command.Flags().Bool("yes", false, "give up the dead peers for good")
	accept := command.Flags().Bool("accept", false, "accept the result of a recovery")
	command.MarkFlagsMutuallyExclusive("yes", "accept")
	return connected(command, func(command *cobra.Command, cluster *client.Client, _ []string) error {
		ctx, out := command.Context(), command.OutOrStdout()
		if *accept {
			return acceptRecovery(command, cluster)
		}
		plan, err := cluster.PlanRecovery(ctx)
		if err != nil {
			return err
		}
		if printPlan(out, plan); !*agreed {
			return errors.New("nothing was changed; to go ahead, add --yes")
		}
		status, err := cluster.Recover(ctx, plan)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\nThe cluster serves again, on %s.\n", display.Plural(len(status.Peers), "peer"))
		printRecovery(out, status.Recovery)
		totals, err := checkFiles(command, cluster, api.FsckRequest{Path: "/", Quick: true})
		if err == nil {
			printTotals(out, totals)
		}
		return err
	})
}

func acceptRecovery(command *cobra.Command, cluster *client.Client) error {
	status, err := cluster.Status(command.Context())
	if err == nil && status.Recovery.Phase == "" {
		return errors.New("there is no recovery to accept")
	}
	if err == nil {
		err = cluster.AcceptRecovery(command.Context())
	}
	if err == nil {
		fmt.Fprintln(command.OutOrStdout(), "Accepted. The cluster frees space again.")
	}
	return err
}

func printPlan(w io.Writer, plan api.RecoveryPlan) {
	for _, member := range plan.Survivors {
		fmt.Fprintln(w, "keep    ", member)
	}
	for _, member := range plan.Lost {
		fmt.Fprintln(w, "give up ", member)
	}
	fmt.Fprintf(w, "\n%d of the ledger's %s have no majority, and start again from their newest surviving replicas.\n", plan.Rebuilt, display.Plural(plan.Shards, "shard"))
	fmt.Fprintln(w, "Changes that only the dead peers had are lost, and so are blocks that only they had.")
	if plan.Emptied > 0 {
		fmt.Fprintf(w, "%d of those shards have no replica left. The directories in them, about %d%% of all, lose their contents.\n", plan.Emptied, 100*plan.Emptied/plan.Shards)
	}
}

func printRecovery(w io.Writer, recovery ring.Recovery) {
	switch recovery.Phase {
	case ring.Mending:
		fmt.Fprintln(w, "Recovering: files cannot be changed until the tree has been checked.")
	case ring.Unaccepted:
		fmt.Fprintln(w, "No space is freed until the recovery is accepted with 'peer recover --accept'.")
		for _, finding := range recovery.Findings {
			fmt.Fprintln(w, " ", terminal.Printable(finding))
		}
	}
}
