package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/starling/starling/jobs/program"
	"github.com/starling/starling/peer/build"
	"github.com/starling/starling/peer/datadir"
	"github.com/starling/starling/ring/transport"
)

// release is a build, and what it can work with.
type release struct {
	build.Info
	DataFormat  int `json:"data_format"`
	Protocol    int `json:"protocol"`
	JobProtocol int `json:"job_protocol"`
}

func thisRelease() release {
	return release{build.This(), datadir.Format, transport.Protocol, program.Protocol}
}

func (r release) String() string {
	return fmt.Sprintf("Starling %s, built with %s for %s\nData format %d, protocol %d, job protocol %d\n",
		r.Version, r.Go, r.Platform, r.DataFormat, r.Protocol, r.JobProtocol)
}

// addVersion gives the root both the command and the flag.
func addVersion(root *cobra.Command) {
	command := &cobra.Command{
		Use: "version", Short: "Show this binary's build, data format and protocols", Args: cobra.NoArgs,
		Long: `Show this binary's build, the format of the data directories that it opens, the protocol that it speaks to peers and
clients, and the one that it speaks to Go jobs. 'peer status' shows the builds of a cluster's peers.`,
	}
	asJSON := addJSONFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *asJSON {
			return printJSON(command.OutOrStdout(), thisRelease())
		}
		_, err := fmt.Fprint(command.OutOrStdout(), thisRelease())
		return err
	}
	root.AddCommand(command)
	root.Version = thisRelease().String()
	root.SetVersionTemplate("{{.Version}}")
}
