package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/display"
	"github.com/starling/starling/ring/errs"
)

func removeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "remove PEER", Short: "Drop a dead peer for good", Args: cobra.ExactArgs(1),
		Long: `Drop a dead peer for good. PEER is an id or an address from 'peer status'.

The others make up for its copies at once. Its data directory can never join again, so the command first checks
that every file can be read without it.`,
	}
	force := command.Flags().Bool("force", false, "drop it even if some files have no other copy")
	return connected(command, func(command *cobra.Command, cluster *client.Client, args []string) error {
		ctx := command.Context()
		status, err := cluster.Status(ctx)
		if err != nil {
			return err
		}
		dead, err := status.Find(args[0], true)
		switch {
		case err != nil:
			return err
		case dead.State == api.Dead && !status.Available:
			return errs.Unavailable.New("the ledger has no majority: bring peers back, or if they are gone for good, see 'peer recover'")
		case dead.State == api.Dead && !*force:
			totals, err := cluster.Fsck(ctx, api.FsckRequest{Path: "/", Quick: true}, func(fsck.Progress) {})
			if err != nil {
				return err
			}
			if lost := totals.Missing + totals.Damaged; lost > 0 {
				return errs.Invalid.New("%s cannot be read without a dead peer, and 'peer fsck' names which; to give up on %s anyway, add --force", display.Plural(lost, "file"), dead)
			}
		}
		if err := cluster.RemovePeer(ctx, dead.ID); err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "Removed %s.\n", dead)
		warnOfFewPeers(command, len(status.Peers)-1)
		return nil
	})
}
