package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/cli/shell"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

// insteadOfDfsadmin says what to do about the commands that look after a NameNode or its DataNodes.
var insteadOfDfsadmin = map[string]string{
	"safemode":         "there is no safe mode; 'peer status' says whether the cluster is available",
	"refreshNodes":     "use 'peer join', 'peer leave' and 'peer remove'",
	"printTopology":    "'peer status' shows each peer's zone",
	"saveNamespace":    "every change is durable when it returns",
	"rollEdits":        "every change is durable when it returns",
	"allowSnapshot":    "there are no snapshots",
	"disallowSnapshot": "there are no snapshots",
}

func dfsadminCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "dfsadmin -report [-live] [-dead] [-decommissioning] | -setQuota N DIR... | -clrQuota DIR... | -setSpaceQuota SIZE DIR... | -clrSpaceQuota DIR...",
		Short: "Report on the peers and set quotas, in Hadoop's way",
		Long:  `Hadoop's spellings of "peer status" and "peer quota". The exit code after any failure is 255.`,
	}
	return hdfsTool(command, func(command *cobra.Command, cluster *client.Client, args []string) (err error) {
		if len(args) == 0 {
			return misuse("dfsadmin: a command is needed")
		}
		name := strings.TrimPrefix(args[0], "-")
		switch name {
		case "report":
			err = hdfsReport(command, cluster, args[1:])
		case "setQuota", "setSpaceQuota", "clrQuota", "clrSpaceQuota":
			err = hdfsQuota(command, cluster, name, args[1:])
		default:
			if err = misuse("Unknown command"); insteadOfDfsadmin[name] != "" {
				err = fmt.Errorf("not supported: %s", insteadOfDfsadmin[name])
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

func hdfsQuota(command *cobra.Command, cluster *client.Client, name string, args []string) (failure error) {
	change, dirs, err := parseHdfsQuota(name, args)
	if err != nil {
		return err
	}
	for _, typed := range dirs {
		dir, err := shell.ClusterPath(command.Context(), cluster, typed)
		if err == nil {
			err = cluster.SetQuota(command.Context(), dir, change)
		}
		switch errs.KindOf(err) {
		case errs.NotFound:
			err = fmt.Errorf("Directory does not exist: %s", dir) //nolint:staticcheck // scripts match Hadoop's words
		case errs.NotDirectory:
			err = fmt.Errorf("`%s': Is not a directory", typed)
		default:
			if err != nil {
				return err
			}
			continue
		}
		fmt.Fprintf(command.ErrOrStderr(), "%s: %s\n", name, terminal.Printable(err.Error()))
		failure = exitCode(hdfsFailure)
	}
	return failure
}

func parseHdfsQuota(name string, args []string) (change files.QuotaChange, dirs []string, err error) {
	if slices.Contains(args, "-storageType") {
		return change, nil, misuse("-storageType is not supported: there is one kind of storage")
	}
	limit, least := "none", 1
	if strings.HasPrefix(name, "set") {
		least++
	}
	if len(args) < least {
		return change, nil, misuse("Not enough arguments: expected %d but got %d", least, len(args))
	}
	if least == 2 {
		limit, args = args[0], args[1:]
	}
	if strings.Contains(name, "Space") {
		change.Space, err = parseLimit(limit, 0)
	} else {
		change.Names, err = parseLimit(limit, 1)
	}
	return change, args, err
}
