package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/cli/shell"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
)

// hdfsCheck is one run of "hdfs fsck".
type hdfsCheck struct {
	path                                  string
	files, blocks, locations, listCorrupt bool
}

func hdfsFsckCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "fsck [PATH] [-files [-blocks [-locations]]] [-list-corruptfileblocks]", Short: "Count the copies of files, in Hadoop's format",
		Long: `Count the copies of the files under PATH, as "peer fsck --quick" does, and report in Hadoop's format.
The exit code is 1 if a block is missing or damaged. Files that are only short of copies are healthy.`,
	}
	return hdfsTool(command, func(command *cobra.Command, cluster *client.Client, args []string) error {
		check, err := parseHdfsCheck(args)
		if err != nil {
			return err
		}
		if err := check.run(command, cluster); err != nil {
			return fmt.Errorf("fsck: %w", err)
		}
		return nil
	})
}

func parseHdfsCheck(args []string) (c hdfsCheck, err error) {
	var idle bool // for flags that ask about things which do not exist here
	flags := map[string]*bool{
		"-files": &c.files, "-blocks": &c.blocks, "-locations": &c.locations, "-list-corruptfileblocks": &c.listCorrupt,
		"-openforwrite": &idle, "-includeSnapshots": &idle, "-showprogress": &idle,
	}
	for _, arg := range args {
		switch {
		case flags[arg] != nil:
			*flags[arg] = true
		case arg == "-move" || arg == "-delete":
			return c, misuse("fsck: %s is not supported, since a silent peer may yet bring the blocks back; remove a file with 'peer fs rm'", arg)
		case slices.Contains([]string{"-racks", "-replicaDetails", "-upgradedomains", "-storagepolicies", "-maintenance", "-blockId", "-replicate"}, arg):
			return c, misuse("fsck: %s is not supported", arg)
		case strings.HasPrefix(arg, "-"):
			return c, misuse("fsck: Illegal option '%s'", arg)
		case c.path != "":
			return c, misuse("fsck: can only operate on one path at a time '%s'", arg)
		default:
			c.path = arg
		}
	}
	if c.path == "" {
		c.path = "/"
	}
	return c, nil
}

func (c hdfsCheck) run(command *cobra.Command, cluster *client.Client) error {
	ctx, started := command.Context(), time.Now()
	user, err := cluster.Whoami(ctx)
	if err != nil {
		return err
	}
	request := api.FsckRequest{Quick: true, Detail: fsck.ShortBlocks}
	if request.Path, err = shell.ClusterPath(ctx, cluster, c.path); err != nil {
		return err
	}
	if _, err := cluster.Stat(ctx, request.Path); err != nil { // before anything is printed
		return err
	}
	w := bufio.NewWriter(command.OutOrStdout())
	show := printCorruptBlocks
	if !c.listCorrupt {
		fmt.Fprintf(w, "FSCK started by %s for path %s at %s\n\n", user.Name, terminal.Printable(request.Path), started.Format(javaTimeLayout))
		if show = c.printEntry; c.files {
			request.Detail = fsck.Everything
		}
	}
	totals, err := cluster.Fsck(ctx, request, func(progress fsck.Progress) {
		for _, entry := range progress.Entries {
			show(w, entry)
		}
	})
	if err == nil {
		err = c.conclude(w, terminal.Printable(request.Path), totals, started)
	}
	return cmp.Or(w.Flush(), err)
}

func (c hdfsCheck) conclude(w io.Writer, path string, totals fsck.Totals, started time.Time) error {
	lost := totals.Census.Missing + totals.Census.Damaged
	verdict, failure := "CORRUPT", exitCode(exitFailure)
	if lost == 0 {
		verdict = "HEALTHY"
	}
	if c.listCorrupt {
		fmt.Fprintf(w, "The filesystem under path '%s' has %d CORRUPT blocks\n", path, lost)
		failure = hdfsFailure
	} else {
		fmt.Fprintf(w, "\nStatus: %s\n", verdict)
		printHdfsTotals(w, totals)
		fmt.Fprintf(w, "FSCK ended at %s in %d milliseconds\n\n\n", time.Now().Format(javaTimeLayout), time.Since(started).Milliseconds())
		fmt.Fprintf(w, "The filesystem under path '%s' is %s\n", path, verdict)
	}
	if lost > 0 {
		return failure
	}
	return nil
}

func printCorruptBlocks(w io.Writer, entry fsck.Entry) {
	for _, b := range entry.Blocks {
		if b.Problem != fsck.UnderReplicated {
			fmt.Fprintf(w, "blk_%s\t%s\n", b.ID, terminal.Printable(entry.Path))
		}
	}
}

func (c hdfsCheck) printEntry(w io.Writer, entry fsck.Entry) {
	name, problems := terminal.Printable(entry.Path), blockProblems(entry.Blocks)
	switch {
	case entry.IsDir:
		fmt.Fprintf(w, "%s <dir>\n", name)
		return
	case c.files:
		verdict := "OK"
		if len(problems) > 0 {
			verdict = "NOT OK"
		}
		fmt.Fprintf(w, "%s %d bytes, replicated: replication=%d, %d block(s):  %s\n", name, entry.Size, entry.Replication, len(entry.Blocks), verdict)
	}
	for _, problem := range problems {
		fmt.Fprintf(w, "%s: %s\n", name, problem)
	}
	if c.files && c.blocks {
		for i, b := range entry.Blocks {
			c.printBlock(w, i, b)
		}
		fmt.Fprintln(w)
	}
}

func blockProblems(blocks []fsck.Block) (problems []string) {
	var missing, missingBytes int64
	for _, b := range blocks {
		switch b.Problem {
		case fsck.Missing:
			missing, missingBytes = missing+1, missingBytes+b.Size
		case fsck.Damaged:
			problems = append(problems, fmt.Sprintf("CORRUPT block blk_%s", b.ID))
		case fsck.UnderReplicated:
			problems = append(problems, fmt.Sprintf(" Under replicated blk_%s. Target Replicas is %d but found %d live replica(s).", b.ID, b.Wanted, b.Sound))
		}
	}
	if missing > 0 {
		problems = append(problems, fmt.Sprintf("MISSING %d blocks of total size %d B.", missing, missingBytes))
	}
	return problems
}

func (c hdfsCheck) printBlock(w io.Writer, index int, b fsck.Block) {
	fmt.Fprintf(w, "%d. blk_%s len=%d ", index, b.ID, b.Size)
	if b.Sound == 0 {
		fmt.Fprintln(w, "MISSING!")
		return
	}
	fmt.Fprintf(w, "Live_repl=%d", b.Sound)
	if c.locations {
		var holders []string
		for _, holder := range b.Holders {
			holders = append(holders, fmt.Sprintf("DatanodeInfoWithStorage[%s,%s,DISK]", holder.Address, holder.ID.Short()))
		}
		fmt.Fprintf(w, "  [%s]", strings.Join(holders, ", "))
	}
	fmt.Fprintln(w)
}
