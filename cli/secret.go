package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

func secretCommand() *cobra.Command {
	return group("secret", "Look after the cluster's secret", secretChangeCommand())
}

func secretChangeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "change", Short: "Give the cluster a new secret, and end every token", Args: cobra.NoArgs,
		Long: `Give the cluster a new secret, and print it. Without --epoch, only list the peers that would get it,
and the epoch that stands for that list. If a peer joins after it, the change is refused.

Every live peer stores it and restarts itself, so the cluster pauses for a few seconds. Running jobs go on.
The old secret, every token and the certificate of 'peer ca' then open nothing. A peer that is down must be
started once with the new secret.`,
		Example: "  peer secret change\n  peer secret change --epoch 7 > new.secret\n  peer secret change --epoch 7 --new-secret-file new.secret",
	}
	agreed := command.Flags().Uint64("epoch", 0, "go ahead with the peers that were listed at epoch `N`")
	file := command.Flags().String("new-secret-file", "", "`FILE` that holds the new secret, which is then not printed (default: make one)")
	return connected(command, func(command *cobra.Command, cluster *client.Client, _ []string) (err error) {
		secret, chosen := identity.NewSecret(), command.Flags().Changed("new-secret-file")
		if chosen {
			if secret, err = config.ReadSecret(*file); err != nil {
				return err
			}
		}
		listed, err := describeSecretChange(command, cluster)
		switch {
		case err != nil:
			return err
		case !command.Flags().Changed("epoch"):
			return fmt.Errorf("nothing was changed; if you know every one of these peers, add --epoch %d", listed)
		case ring.Epoch(*agreed) != listed:
			return fmt.Errorf("nothing was changed, since this is not the list of epoch %d; if you know every one of these peers, give --epoch %d", *agreed, listed)
		}
		if !chosen { // before the change, so that an interruption cannot lose it
			if _, err := fmt.Fprintln(command.OutOrStdout(), string(secret)); err != nil {
				return err
			}
		}
		status, err := cluster.ChangeSecret(command.Context(), secret, listed)
		if err != nil {
			return err
		}
		fmt.Fprintln(command.ErrOrStderr(), "The secret has been changed. Make new tokens, and give HTTPS clients the new output of 'peer ca'.")
		for _, p := range status.Peers {
			if p.State == api.Dead {
				fmt.Fprintf(command.ErrOrStderr(), "%s is down: start it with the new secret, or drop it with 'peer remove'.\n", p)
			}
		}
		return nil
	})
}

// describeSecretChange lets the operator see a member that someone else has joined with the old secret.
func describeSecretChange(command *cobra.Command, cluster *client.Client) (ring.Epoch, error) {
	status, err := cluster.Status(command.Context())
	if err != nil {
		return 0, err
	}
	if !status.Available {
		return 0, errs.Unavailable.New("the ledger has no majority: bring peers back first")
	}
	table := newTable(command.ErrOrStderr())
	for _, p := range status.Peers {
		fate := "gets the new secret"
		if p.State == api.Dead {
			fate = "is down, and does not"
		}
		fmt.Fprintf(table, "%s\t%s\n", p, fate)
	}
	return status.Epoch, table.Flush()
}
