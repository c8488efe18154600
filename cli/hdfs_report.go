package cli

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
)

// peerSection is a list of peers in "hdfs dfsadmin -report", and the flag that asks for it.
type peerSection struct {
	flag, title string
	states      []api.PeerState
}

var peerSections = []peerSection{
	{"-live", "Live", []api.PeerState{api.Alive, api.Leaving}},
	{"-dead", "Dead", []api.PeerState{api.Dead}},
	{"-decommissioning", "Decommissioning", []api.PeerState{api.Leaving}},
}

func hdfsReport(command *cobra.Command, cluster *client.Client, flags []string) error {
	for _, flag := range flags {
		if !slices.ContainsFunc(peerSections, func(s peerSection) bool { return s.flag == flag }) {
			return misuse("Illegal option %s", flag)
		}
	}
	status, err := cluster.Status(command.Context())
	if err != nil {
		return err
	}
	// No peer knows of a block that has no live copy, so the files are asked.
	totals, err := cluster.Fsck(command.Context(), api.FsckRequest{Path: "/", Quick: true}, func(fsck.Progress) {})
	if err != nil {
		return err
	}
	w := bufio.NewWriter(command.OutOrStdout())
	printHdfsSummary(w, status.Space(), totals.Census)
	for _, section := range peerSections {
		peers := slices.DeleteFunc(slices.Clone(status.Peers), func(p api.PeerStatus) bool { return !slices.Contains(section.states, p.State) })
		if slices.Contains(flags, section.flag) || len(flags) == 0 && len(peers) > 0 {
			fmt.Fprintf(w, "%s datanodes (%d):\n\n", section.title, len(peers))
			for _, p := range peers {
				printDatanode(w, p)
			}
		}
	}
	return w.Flush()
}

func printHdfsSummary(w io.Writer, space api.Space, c fsck.Census) {
	used, free := space.Used, space.Free
	fmt.Fprintf(w, "Configured Capacity: %s\nPresent Capacity: %s\n", bytesTwice(space.Capacity), bytesTwice(used+free))
	fmt.Fprintf(w, "DFS Remaining: %s\nDFS Used: %s\nDFS Used%%: %s\n", bytesTwice(free), bytesTwice(used), percentOf(used, used+free))
	fmt.Fprintf(w, `Replicated Blocks:
	Under replicated blocks: %d
	Blocks with corrupt replicas: %d
	Missing blocks: %d
	Missing blocks (with replication factor 1): %d
	Badly Distributed Blocks: %d
	Low redundancy blocks with highest priority to recover: %d
`, c.UnderReplicated, c.WithDamagedCopy, c.Missing+c.Damaged, c.LostOnlyCopy, c.InOneZone, c.LastCopy)
	fmt.Fprintf(w, "Erasure Coded Block Groups: "+`
	Low redundancy block groups: 0
	Block groups with corrupt internal blocks: 0
	Missing block groups: 0
	Badly Distributed Blocks: 0
	Low redundancy blocks with highest priority to recover: 0

%s
`, strings.Repeat("-", 49))
}

func printDatanode(w io.Writer, p api.PeerStatus) {
	host, _, _ := net.SplitHostPort(string(p.Listen)) // a member's address always has a port
	fmt.Fprintf(w, "Name: %s (%s)\nHostname: %[2]s\n", p.Listen, host)
	if p.Zone != "" {
		fmt.Fprintf(w, "Rack: /%s\n", terminal.Printable(string(p.Zone)))
	}
	standing := "Normal"
	if p.State == api.Leaving {
		standing = "Decommission in progress"
	}
	fmt.Fprintf(w, "Decommission Status : %s\nConfigured Capacity: %s\n", standing, bytesTwice(p.Capacity))
	fmt.Fprintf(w, "DFS Used: %s\nNon DFS Used: %s\n", bytesTwice(p.Stored), bytesTwice(max(0, p.Capacity-p.Stored-p.Free)))
	fmt.Fprintf(w, "DFS Remaining: %s\nDFS Used%%: %s\n", bytesTwice(p.Free), percentOf(p.Stored, p.Capacity))
	fmt.Fprintf(w, "DFS Remaining%%: %s\n", percentOf(p.Free, p.Capacity))
	if p.Answered() {
		fmt.Fprintf(w, "Last contact: %s\n", time.Now().Format(javaTimeLayout))
	}
	fmt.Fprintf(w, "Num of Blocks: %d\n\n\n", p.Blocks)
}

// bytesTwice gives a size exactly and then for people, as in "1536 (1.50 KB)".
func bytesTwice(bytes int64) string {
	value, units := float64(bytes), []string{"B", "KB", "MB", "GB", "TB", "PB", "EB"}
	for math.Round(value*100) >= 1024*100 {
		value, units = value/1024, units[1:]
	}
	if value == math.Trunc(value) {
		return fmt.Sprintf("%d (%.0f %s)", bytes, value, units[0])
	}
	return fmt.Sprintf("%d (%.2f %s)", bytes, value, units[0])
}

func percentOf(part, whole int64) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(max(whole, 1)))
}
