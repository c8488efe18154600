package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/starling/starling/peer/display"
)

// functions are those of the templates.
var functions = template.FuncMap{
	"style":    func() template.CSS { return template.CSS(style) },
	"script":   func() template.JS { return template.JS(script) },
	"name":     visibleName,
	"text":     visibleText,
	"size":     display.Size,
	"wide":     func(n int) int64 { return int64(n) },
	"count":    humanize.Comma,
	"plural":   display.Plural,
	"rights":   display.Symbolic,
	"percent":  func(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) },
	"ratio":    ratio,
	"duration": roughly,
	"seconds":  func(n float64) string { return roughly(time.Duration(n * float64(time.Second))) },
	// at is a place or a length in a drawing, as a part of its width.
	"at": func(fraction float64) string { return fmt.Sprintf("%.3f%%", 100*fraction) },
}

func ratio(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

// roughly gives about three digits.
func roughly(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// between cannot be negative, though the stamps may come from different clocks. With no end it counts up to now.
func between(start, end, now time.Time) time.Duration { return max(0, cmp.Or(end, now).Sub(start)) }

// visibleName shows the characters with which one name could pass for another.
func visibleName(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < ' ':
			return '␀' + r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, name)
}

// visibleText is for many lines.
func visibleText(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\t' && r != '\n' {
			return '␀' + r
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
