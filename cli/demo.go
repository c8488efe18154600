package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/datadir"
	"github.com/starling/starling/simulate/demo"
)

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "demo", Short: "Run a small cluster on this machine, with sample data and its dashboard", Args: cobra.NoArgs,
		Long: `Run three peers on loopback until Ctrl-C, with a week of made-up web logs and two finished jobs. It prints the
variables that lead other commands to this cluster, and a link that signs in to its dashboard.

Everything is kept in a temporary directory, which is deleted at the end. No other cluster is touched.
A kill -9 leaves that directory, and on macOS the peers.`,
	}
	port := addPortFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error { return runDemo(command, *port) }
	return command
}

func runDemo(command *cobra.Command, port uint16) (err error) {
	// A closed terminal or pipe would otherwise end this process, and leave the peers and their data behind.
	ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGHUP)
	defer stop()
	command.SetContext(ctx)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	server, err := listenForBrowser(command, port)
	if err != nil {
		return err
	}
	defer server.Close()
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	fmt.Fprintf(command.ErrOrStderr(), "Starting %d peers...\n", demo.Size)
	cluster, err := demo.Start(ctx, binary)
	if err != nil {
		return err
	}
	defer func() {
		fmt.Fprintln(command.ErrOrStderr(), "Stopping the peers and deleting their data.")
		if failure := cluster.Stop(); failure != nil {
			complain(command, failure) // here, since an interrupted command's error is not shown
			err = cmp.Or(err, errReported)
		}
	}()
	fmt.Fprintln(command.ErrOrStderr(), "Storing sample logs and running jobs on them...")
	if err := cluster.Fill(ctx); err != nil {
		return err
	}
	introduceDemo(command, cluster)
	return relayDashboard(command, server, cluster.Client)
}

func introduceDemo(command *cobra.Command, cluster *demo.Cluster) {
	var addresses []string
	for _, address := range cluster.Addresses {
		addresses = append(addresses, string(address))
	}
	fmt.Fprint(command.ErrOrStderr(), "\nTo use the cluster from another terminal:\n\n")
	fmt.Fprintf(command.OutOrStdout(), "    export PEER_ADDR=%s PEER_SECRET=%s\n", strings.Join(addresses, ","), string(cluster.Secret))
	fmt.Fprintf(command.ErrOrStderr(), `    peer fs cat '/results/top-pages/part-*'
    peer run grep /logs /results/missing '(\S+) 404 ' 1
    peer status

To see on the dashboard what the death of a peer does: kill -9 %d

`, datadir.Holder(cluster.Peers[0].Data()))
}
