package hadoop_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// answer is all that a command can be seen to have done.
type answer struct {
	Code           int
	Stdout, Stderr []byte
	Local          []string
}

// mask replaces something that two runs cannot share.
type mask struct {
	pattern *regexp.Regexp
	with    string
}

func masking(pattern, with string) mask { return mask{regexp.MustCompile(pattern), with} }

var masks = []mask{
	// Times from clockTimes on: as dates, as milliseconds, as the names of checkpoints, and as Java prints them.
	masking(`\b20(2[6-9]|[3-9]\d)-\d\d-\d\d \d\d:\d\d:\d\d\b`, "YYYY-MM-DD hh:mm:ss"),
	masking(`\b20(2[6-9]|[3-9]\d)-\d\d-\d\d \d\d:\d\d\b`, "YYYY-MM-DD hh:mm"),
	masking(`(\b|[a-z])(17[7-9]|1[89]\d|2\d\d)\d{10}\b`, "${1}MILLISECONDS"),
	masking(`\.Trash/\d{12}\b`, ".Trash/CHECKPOINT"),
	masking(`\w{3} \w{3} \d\d \d\d:\d\d:\d\d UTC \d{4}`, "DATE"),
	masking(`in \d+ milliseconds`, "in N milliseconds"),
	masking(`(?m)^(Waiting for .* )\.+( done)$`, "$1...$2"),
	// Addresses.
	masking(`(localhost|127\.0\.0\.1):\d+`, "HOST"),
	masking(`HOST \((localhost|127\.0\.0\.1)\)`, "HOST (HOST)"),
	// Capacities, and the columns that are as wide as they are.
	masking(`(?m)^Filesystem +Size +Used +Available +Use%\n(\S+)( +[\d.]+( [KMGTP])?){3} +\d+%$`, "Filesystem Size Used Available Use%\n$1 N N N N%"),
	masking(`(?m)^([\w ]*(Capacity|Used|Remaining): )\d+ \(\d+(\.\d\d)? [KMGTP]?B\)$`, "${1}N (N B)"),
	masking(`(?m)^([\w ]*(Used|Remaining)%: )\d+\.\d\d%$`, "${1}N%"),
	// The names of blocks and of disks, and the blocks of earlier cases that have yet to be freed.
	masking(`(BP-[^:]+:)?blk_[-\w]+`, "BLOCK"),
	masking(`\[HOST,[-\w]+,DISK\]`, "[HOST,ID,DISK]"),
	masking(`Num of Blocks: \d+`, "Num of Blocks: N"),
	// What fsck and dfsadmin say of parts that only HDFS has.
	masking(`(?m)^Connecting to namenode via .*\n| \(auth:SIMPLE\) from /127\.0\.0\.1`, ""),
	masking(`(?m)^(\tPending deletion blocks|(Configured )?Cache [\w%]+|Xceivers|Last Block Report): .*\n`, ""),
	// Help is each program's own.
	masking(`(?ms)^(Usage: |See '[a-z ]+ --help').*`, "USAGE\n"),
}

// Output longer than this is compared by its digest.
const longestShown = 4 << 10

// String is the form in which answers are compared, shown and written in cases.
func (a answer) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "exit %d\n", a.Code)
	writeStream(&text, "out", string(a.Stdout))
	writeStream(&text, "err", string(a.Stderr))
	for _, change := range a.Local {
		fmt.Fprintf(&text, "local| %s\n", change)
	}
	return text.String()
}

func writeStream(text *strings.Builder, name, stream string) {
	for _, m := range masks {
		stream = m.pattern.ReplaceAllString(stream, m.with)
	}
	if len(stream) > longestShown {
		fmt.Fprintf(text, "%s: %s\n", name, digest(stream))
		return
	}
	for line := range strings.Lines(stream) {
		// A line is quoted if an editor or a terminal could hide any of it.
		bare, ended := strings.CutSuffix(line, "\n")
		if ended && strconv.CanBackquote(strings.ReplaceAll(bare, "`", "")) && bare != "" && bare == strings.TrimRight(bare, " \t") {
			fmt.Fprintf(text, "%s| %s\n", name, bare)
		} else {
			fmt.Fprintf(text, "%s: %q\n", name, line)
		}
	}
}
