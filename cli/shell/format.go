package shell

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/spf13/pflag"
)

// units says whether numbers are abbreviated, as by -h.
type units bool

func addUnitsFlag(flags *pflag.FlagSet) *units {
	return (*units)(flags.BoolP("human", "h", false, "print sizes with units"))
}

// format abbreviates as Hadoop does: "1023", "1 K", "1.5 K".
func (human units) format(n int64) string {
	switch {
	case !bool(human) || -1024 < n && n < 1024:
		return strconv.FormatInt(n, 10)
	case n < 0:
		return "-" + human.format(-n)
	}
	const symbols = "KMGTPE"
	symbol, unit := 0, int64(1024)
	for ; n/unit >= 1024; unit *= 1024 {
		symbol++
	}
	if n%unit == 0 {
		return fmt.Sprintf("%d %c", n/unit, symbols[symbol])
	}
	tenths := math.Round(float64(n) / float64(unit) * 10) // halves go up in Java, and to even in fmt
	if tenths == 10240 {
		tenths, symbol = 10, symbol+1
	}
	return fmt.Sprintf("%.1f %c", tenths/10, symbols[symbol])
}

// printTable aligns columns two spaces apart: those from rightFrom on to the right, and the others to the left.
func (s *shell) printTable(rows [][]string, rightFrom int) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			width, end := widths[i], "  "
			if i < rightFrom {
				width = -width
			}
			if i == len(row)-1 {
				width, end = max(width, 0), "\n"
			}
			s.printf("%*s%s", width, cell, end)
		}
	}
}

// accessed is the start of 1970 for an entry that has no access time, as in Hadoop.
func (it item) accessed() time.Time {
	if it.Accessed.IsZero() {
		return time.UnixMilli(0)
	}
	return it.Accessed
}
