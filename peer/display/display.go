// Package display spells numbers and modes, so that they read alike in a terminal, on the dashboard and over WebHDFS.
package display

import (
	"io/fs"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Size gives 1.5 KiB.
func Size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Plural gives "1 copy" and "1,000 copies".
func Plural(count int, noun string) string { return english.Plural(count, noun, "") }

// JavaFloat gives 3.0, 1.0E7 and Infinity. bits is 32 for a float, and 64 for a double.
func JavaFloat(x float64, bits int) string {
	format := byte('E')
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case size == 0 || 1e-3 <= size && size < 1e7:
		format = 'f'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(x, format, -1, bits), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if power, _ := strconv.Atoi(exponent); scientific {
		return digits + "E" + strconv.Itoa(power)
	}
	return digits
}

// Octal gives a mode as 644 or 1777.
func Octal(mode fs.FileMode) string {
	bits := uint64(mode.Perm())
	if mode&fs.ModeSticky != 0 {
		bits |= 0o1000
	}
	return strconv.FormatUint(bits, 8)
}

// Symbolic gives a mode's nine letters.
func Symbolic(mode fs.FileMode) string {
	letters := mode.Perm().String()[1:]
	switch {
	case mode&fs.ModeSticky == 0:
		return letters
	case mode&1 == 0:
		return letters[:8] + "T"
	}
	return letters[:8] + "t"
}
