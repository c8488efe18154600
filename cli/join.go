package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/peer"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/datadir"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/transport"
)

func joinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "join [ADDR...]",
		Short: "Run this machine's peer",
		Long: `Run this machine's peer until it is stopped with Ctrl-C or SIGTERM.

With an empty data directory and no address, it founds a cluster and prints what to run on the other machines.
With the address of any member and the cluster's secret, it joins that cluster and never founds one. Once it has done
either, it needs no address and no secret to start again.`,
		RunE: join,
	}
	config.AddFlags(command.Flags(), config.ForPeer|config.ForTasks)
	return command
}

func join(command *cobra.Command, args []string) (err error) {
	c := peer.Config{Registry: builtin.Registry()}
	for _, arg := range args {
		seeds, err := config.ParseAddresses(arg)
		if err != nil {
			return usageError{err}
		}
		c.Seeds = append(c.Seeds, seeds...)
	}
	if c.Settings, err = config.Load(command.Flags()); err != nil {
		return err
	}
	if c.Settings.Advertise, err = c.Settings.Reachable(c.Seeds); err != nil {
		return err
	}
	given, err := c.Settings.Secret()
	if err != nil {
		return err
	}
	log := newLog(command.ErrOrStderr(), c.Settings)
	dir, err := datadir.Open(c.Settings.Data, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	var made bool
	if c.Secret, made, err = dir.Secret(given, len(c.Seeds) == 0); err != nil {
		return err
	}
	c.GivenSecret, c.KeepSecret = given, dir.KeepSecret
	web, err := listenForHTTP(c.Settings, log)
	if err != nil {
		return err
	}
	defer web.close()
	c.Machine = peer.Machine{
		Network: transport.OS{}, Disk: disk.OS{Root: dir.Path, Reserve: c.Settings.Reserve}, Store: dir.Store, Clock: time.Now, Log: log,
	}
	if c.Machine.Sandbox, err = dir.Sandbox(c.Settings); err != nil {
		return err
	}
	go peer.TendHeap(command.Context())
	var announced bool
	return peer.Run(command.Context(), c, func(p *peer.Peer) {
		if web.serve(p); announced {
			return
		}
		announced = true
		address := p.Node.Address()
		if err := dir.Announce(address); err != nil {
			log.Warn("clients on this machine will need --data or --addr", "error", err)
		}
		if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
			log.Warn("systemd cannot be told that the peer is ready", "error", err)
		}
		log.Info("peer is ready", "listen", address, "id", p.Node.ID(), "peers", len(p.Node.View().Members), "data", dir.Path)
		if dir.Fresh && len(c.Seeds) == 0 {
			printInvitation(command, address, c.Secret, made)
		}
	})
}

func printInvitation(command *cobra.Command, address identity.Address, secret identity.Secret, made bool) {
	shown := "..." // whoever chose the secret has it, and it need not reach a log
	if made {
		shown = string(secret)
	}
	fmt.Fprintf(command.OutOrStdout(), "Founded a new cluster. On each other machine, run:\n\n    PEER_SECRET=%s peer join %s\n\n", shown, address)
}

func newLog(w io.Writer, settings config.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	if settings.LogJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
