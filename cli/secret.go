package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

func secretCommand() *cobra.Command {
	return group("secret", "Look after the cluster's secret", secretChangeCommand())
}

func secretChangeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "change", Short: "Give the cluster a new secret, and end every token", Args: cobra.NoArgs,
		Long: `Give the cluster a new secret, and print it. Without --yes, only list the peers that would get it.

Every live peer stores it and restarts itself, so the cluster pauses for a few seconds. Running jobs go on.
The old secret, every token and the certificate of 'peer ca' then open nothing. A peer that is down must be
started once with the new secret.`,
		Example: "  peer secret change --yes > new.secret\n  peer secret change --yes --new-secret-file new.secret",
	}
	agreed := command.Flags().Bool("yes", false, "go ahead")
	file := command.Flags().String("new-secret-file", "", "`FILE` that holds the new secret, which is then not printed (default: make one)")
	return connected(command, func(command *cobra.Command, cluster *client.Client, _ []string) (err error) {
		secret, chosen := identity.NewSecret(), command.Flags().Changed("new-secret-file")
		if chosen {
			if secret, err = config.ReadSecret(*file); err != nil {
				return err
			}
		}
		if err := describeSecretChange(command, cluster); err != nil {
			return err
		}
		if !*agreed {
			return errors.New("nothing was changed; if you know every one of these peers, add --yes")
		}
		if !chosen { // before the change, so that an interruption cannot lose it
			if _, err := fmt.Fprintln(command.OutOrStdout(), string(secret)); err != nil {
				return err
			}
		}
		status, err := cluster.ChangeSecret(command.Context(), secret)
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
func describeSecretChange(command *cobra.Command, cluster *client.Client) error {
	status, err := cluster.Status(command.Context())
	if err != nil {
		return err
	}
	if !status.Available {
		return errs.Unavailable.New("the ledger has no majority: bring peers back first")
	}
	table := newTable(command.ErrOrStderr())
	for _, p := range status.Peers {
		fate := "gets the new secret"
		if p.State == api.Dead {
			fate = "is down, and does not"
		}
		fmt.Fprintf(table, "%s\t%s\n", p, fate)
	}
	return table.Flush()
}
