package cli

import (
	"fmt"
	"io"
	"strconv"

	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/peer/display"
)

// printHdfsTotals prints the summary of "hdfs fsck".
func printHdfsTotals(w io.Writer, t fsck.Totals) {
	c, lost := t.Census, t.Census.Missing+t.Census.Damaged
	fmt.Fprintf(w, " Number of data-nodes:\t%d\n Number of racks:\t\t%d\n", t.Setting.Peers, t.Setting.Zones)
	fmt.Fprintf(w, " Total dirs:\t\t\t%d\n Total symlinks:\t\t0\n\n", t.Dirs)
	fmt.Fprintf(w, "Replicated Blocks:\n Total size:\t%d B\n Total files:\t%d\n Total blocks (validated):\t%d", t.Bytes, t.Files, t.Blocks)
	if t.Blocks > 0 {
		fmt.Fprintf(w, " (avg. block size %d B)", t.Bytes/int64(t.Blocks))
	}
	if lost > 0 {
		fmt.Fprintf(w, "\n  CORRUPT FILES:\t%d\n  MISSING BLOCKS:\t%d\n  CORRUPT BLOCKS: \t%d", t.Missing+t.Damaged, c.Missing, c.Damaged)
	}
	fmt.Fprintf(w, "\n Minimally replicated blocks:\t%s\n", countAndShare(t.Blocks-lost, t.Blocks))
	fmt.Fprintf(w, " Over-replicated blocks:\t%s\n", countAndShare(c.OverReplicated, t.Blocks))
	fmt.Fprintf(w, " Under-replicated blocks:\t%s\n", countAndShare(c.UnderReplicated, t.Blocks))
	fmt.Fprintf(w, " Mis-replicated blocks:\t\t%s\n", countAndShare(c.InOneZone, t.Blocks))
	fmt.Fprintf(w, " Default replication factor:\t%d\n", t.Setting.Replication)
	fmt.Fprintf(w, " Average block replication:\t%s\n", javaRatio(c.SoundCopies, max(t.Blocks, 1)))
	fmt.Fprintf(w, " Missing blocks:\t\t%d\n Corrupt blocks:\t\t%d\n", c.Missing, c.Damaged)
	fmt.Fprintf(w, " Missing replicas:\t\t%s\n", countAndShare(c.LackingCopies, c.WantedCopies))
	fmt.Fprintf(w, " Blocks queued for replication:\t%d\n", c.UnderReplicated)
	fmt.Fprint(w, noErasureCodedTotals)
}

// noErasureCodedTotals is for scripts that find a figure by which occurrence of its label it is.
const noErasureCodedTotals = `
Erasure Coded Block Groups:
 Total size:	0 B
 Total files:	0
 Total block groups (validated):	0
 Minimally erasure-coded block groups:	0
 Over-erasure-coded block groups:	0
 Under-erasure-coded block groups:	0
 Unsatisfactory placement block groups:	0
 Average block group size:	0.0
 Missing block groups:		0
 Corrupt block groups:		0
 Missing internal blocks:	0
 Blocks queued for replication:	0
`

func countAndShare(count, of int) string {
	if of == 0 {
		return strconv.Itoa(count)
	}
	return fmt.Sprintf("%d (%s %%)", count, javaRatio(100*count, of))
}

// javaRatio divides in single precision, as Hadoop does.
func javaRatio(part, whole int) string {
	return display.JavaFloat(float64(float32(part)/float32(whole)), 32)
}
