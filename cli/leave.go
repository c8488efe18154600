package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/display"
	"github.com/starling/starling/ring/errs"
)

func leaveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "leave [PEER]", Short: "Retire a live peer, once the others have all that it holds", Args: cobra.MaximumNArgs(1),
		Long: `Retire a live peer, and wait until its machine can be unplugged.

PEER is an id or an address from 'peer status'. Without it, the peer is the one that this command talks to: the
one on this machine, or the one at --addr. It hands over its blocks and its part of the ledger, and then exits.
It goes on doing so if this command is interrupted.`,
	}
	cancel := command.Flags().Bool("cancel", false, "keep a peer that has not yet left")
	return connected(command, func(command *cobra.Command, cluster *client.Client, args []string) error {
		ctx := command.Context()
		leaver, err := findLeaver(ctx, cluster, args)
		switch {
		case err != nil:
			return err
		case *cancel:
			if err = cluster.CancelLeaving(ctx, leaver.ID); err == nil {
				fmt.Fprintf(command.OutOrStdout(), "%s stays.\n", leaver)
			}
			return err
		case leaver.State == api.Dead:
			return errs.Invalid.New("%s is dead and cannot hand anything over: 'peer remove' drops it", leaver)
		}
		if err := errors.Join(cluster.Discover(ctx), cluster.StartLeaving(ctx, leaver.ID)); err != nil {
			return err
		}
		return awaitDeparture(command, cluster, leaver.Member)
	})
}

func findLeaver(ctx context.Context, cluster *client.Client, args []string) (api.PeerStatus, error) {
	status, err := cluster.Status(ctx)
	switch {
	case err != nil:
		return api.PeerStatus{}, err
	case len(args) == 1:
		return status.Find(args[0], false)
	case len(cluster.Addresses()) > 1:
		return api.PeerStatus{}, misuse("several peers could be meant: name the one that is to leave")
	}
	return status.Find(string(status.Reporter), false)
}

func awaitDeparture(command *cobra.Command, cluster *client.Client, leaver api.Member) error {
	bar, started, warned := terminal.NewBar(barSteps+1), (*api.Status)(nil), map[string]bool{}
	final, err := cluster.Watch(command.Context(), func(status api.Status) (bool, error) {
		now, member := status.Peer(leaver.ID)
		if started == nil && now.State == api.Leaving {
			started = &status
		}
		if !member || started == nil {
			return !member, nil
		}
		if now.State == api.Alive && status.Epoch > started.Epoch {
			return false, errors.New("the leave was cancelled")
		}
		if reason := obstacle(status, now); reason != "" && !warned[reason] {
			warned[reason], _ = true, bar.Clear()
			fmt.Fprintln(command.ErrOrStderr(), "warning:", reason)
		}
		first, _ := started.Peer(leaver.ID)
		bar.Describe(fmt.Sprintf("%s to hand over", display.Size(now.Stored)))
		_ = bar.Set64(barSteps * max(0, first.Stored-now.Stored) / max(first.Stored, 1)) // a terminal that cannot be written to stops nothing
		return false, nil
	})
	if _ = bar.Clear(); err != nil {
		if command.Context().Err() != nil {
			fmt.Fprintf(command.ErrOrStderr(), "The peer goes on leaving. To keep it: peer leave --cancel %s\n", leaver.ID.Short())
		}
		return err
	}
	if !slices.Contains(final.Left, leaver.ID) {
		return fmt.Errorf("%s was dropped before it had handed everything over; 'peer fsck' tells whether anything is missing", leaver)
	}
	fmt.Fprintf(command.OutOrStdout(), "%s has left. Its machine can be unplugged.\n", leaver)
	warnOfFewPeers(command, len(final.Peers))
	return nil
}

// obstacle names what may keep a peer from finishing its hand-over.
func obstacle(status api.Status, leaver api.PeerStatus) string {
	staying := slices.DeleteFunc(slices.Clone(status.Peers), func(p api.PeerStatus) bool { return p.ID == leaver.ID || p.State == api.Leaving })
	dead := slices.IndexFunc(staying, func(p api.PeerStatus) bool { return p.State == api.Dead })
	full := slices.IndexFunc(staying, func(p api.PeerStatus) bool { return p.Answered() && p.Free < block.DefaultLayout.BlockSize })
	switch {
	case leaver.State == api.Dead:
		return fmt.Sprintf("%s has died before it finished: start it again, or drop it with 'peer remove'", leaver)
	case leaver.Ruined > 0:
		return fmt.Sprintf("it holds %s with no sound copy, and this waits until the files that 'peer fsck' calls damaged are deleted", display.Plural(leaver.Ruined, "block"))
	case dead >= 0:
		return fmt.Sprintf("%s is dead, and this may wait until it returns or is dropped with 'peer remove'", staying[dead])
	case full >= 0:
		return fmt.Sprintf("%s is full, and this may wait until files are deleted or a peer joins", staying[full])
	}
	return ""
}

func warnOfFewPeers(command *cobra.Command, members int) {
	if members < block.DefaultLayout.Replication {
		fmt.Fprintf(command.ErrOrStderr(), "warning: %s left, and it takes three to outlive the death of one\n", display.Plural(members, "peer"))
	}
}
