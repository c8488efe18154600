// Package spelling finds what a mistyped word was meant to be.
package spelling

import (
	"strings"

	"github.com/spf13/cobra"
)

// Nearest names the known words that a typed one could be a slip for, as in "job or join", or is empty.
func Nearest(typed string, known []string) string {
	speller := &cobra.Command{}
	for _, word := range known {
		speller.AddCommand(&cobra.Command{Use: word, Run: func(*cobra.Command, []string) {}})
	}
	// Two slips would make any short word into any other.
	for speller.SuggestionsMinimumDistance = 1; speller.SuggestionsMinimumDistance <= min(2, len(typed)/2); speller.SuggestionsMinimumDistance++ {
		if near := speller.SuggestionsFor(typed); len(near) > 0 {
			return strings.Join(near, " or ")
		}
	}
	return ""
}
