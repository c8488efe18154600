package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

func tokenCommand() *cobra.Command {
	command := group("token", "Let users in without the cluster's secret", tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand())
	command.Long = `Let users in without the cluster's secret. Whoever has a token in PEER_TOKEN is its user, and is held to the
owners and modes of files. A token cannot join the cluster or look after it. These commands take the secret.`
	return command
}

func tokenCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create NAME", Short: "Print a new token for a user; it cannot be shown again", Args: cobra.ExactArgs(1),
		Example: "  peer token create alice --groups staff,analysts --expires 720h --jobs\n" +
			"  peer token create spark --hadoop-file spark.token --service 10.0.0.1:9870",
	}
	var request api.TokenRequest
	command.Flags().StringSliceVar(&request.Groups, "groups", nil, "the user's `GROUPS`, by commas")
	command.Flags().DurationVar(&request.Lifetime, "expires", 0, "`DURATION` after which it stops working, such as 90m or 720h (default never)")
	command.Flags().BoolVar(&request.Jobs, "jobs", false, "let it run jobs")
	command.Flags().BoolVar(&request.Superuser, "superuser", false, "let it pass every check on files and jobs, and take profiles")
	hadoop := addHadoopFileFlags(command)
	return connected(command, func(command *cobra.Command, cluster *client.Client, args []string) error {
		if command.Flags().Changed("expires") && request.Lifetime <= 0 {
			return misuse("--expires must be more than zero; leave it out for a token that does not expire")
		}
		request.User = args[0]
		if err := hadoop.prepare(); err != nil {
			return err
		}
		defer hadoop.discard()
		token, info, err := cluster.CreateToken(command.Context(), request)
		if err != nil {
			return err
		}
		fmt.Fprintf(command.ErrOrStderr(), "Made the token %s for %s. Set PEER_TOKEN to it; it cannot be shown again.\n", info.ID, info.User)
		_, err = fmt.Fprintln(command.OutOrStdout(), string(token))
		return errors.Join(err, hadoop.write(token))
	})
}

func tokenListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the tokens that have not been revoked, oldest first", Args: cobra.NoArgs}
	asJSON := addJSONFlag(command)
	return connected(command, func(command *cobra.Command, cluster *client.Client, _ []string) error {
		tokens, err := cluster.Tokens(command.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), append([]api.TokenInfo{}, tokens...))
		}
		table := newTable(command.OutOrStdout())
		fmt.Fprintln(table, "ID\tUSER\tGROUPS\tRIGHTS\tCREATED\tEXPIRES")
		for _, t := range tokens {
			rights, expires := "files", "never"
			switch {
			case t.Superuser:
				rights = "superuser"
			case t.Jobs:
				rights = "files,jobs"
			case t.Parent != "":
				rights = "delegated"
			}
			if !t.Expires.IsZero() {
				expires = t.Expires.Local().Format(timeLayout)
			}
			if t.Void {
				expires = "ended with the old secret"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
				t.ID, t.User, cmp.Or(strings.Join(t.Groups, ","), "-"), rights, t.Created.Local().Format(timeLayout), expires)
		}
		return table.Flush()
	})
}

func tokenRevokeCommand() *cobra.Command {
	command := &cobra.Command{Use: "revoke ID|NAME", Short: "End a token, or every token of a user", Args: cobra.ExactArgs(1)}
	return connected(command, func(command *cobra.Command, cluster *client.Client, args []string) error {
		tokens, err := cluster.Tokens(command.Context())
		if err != nil {
			return err
		}
		tokens = slices.DeleteFunc(tokens, func(t api.TokenInfo) bool { return args[0] != string(t.ID) && args[0] != t.User })
		if len(tokens) == 0 {
			return errs.NotFound.New("no token has that id or user; 'peer token list' lists them") // it may be a token itself
		}
		for _, t := range tokens {
			if err := cluster.RevokeToken(command.Context(), t.ID); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Revoked the token %s of %s.\n", t.ID, t.User)
		}
		return nil
	})
}
