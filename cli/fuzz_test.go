package cli

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// Streaming's options invent nothing and use no word twice.
func FuzzStreamingLine(f *testing.F) {
	f.Add("-input a b -output=o -mapper -x -D a=b -Dc=d --lazyOutput -file f -cmdenv V=1 stray -- -input")
	f.Fuzz(func(t *testing.T, typed string) {
		command := &cobra.Command{}
		command.SetErr(io.Discard)
		command.InitDefaultHelpFlag()
		var s streamingLine
		var others []string
		words := strings.Split(typed, " ")
		err := jobLineCommand(command, func(line *jobLine, words []string) (err error) {
			s.jobLine = line
			s.addOptions()
			others, err = line.takeOptions(words, nil)
			return err
		}).RunE(command, slices.Clone(words))
		if err != nil {
			return
		}
		single := slices.DeleteFunc([]string{s.Output, s.Mapper, s.Combiner, s.Reducer, s.Reducers}, func(value string) bool { return value == "" })
		for _, value := range slices.Concat(others, s.Inputs, s.Files, s.Variables, single) {
			at := slices.Index(words, value)
			if at < 0 {
				at = slices.IndexFunc(words, func(word string) bool { _, attached, _ := strings.Cut(word, "="); return attached == value })
			}
			if at < 0 {
				t.Fatalf("%q was not typed, or is used twice", value)
			}
			words = slices.Delete(words, at, at+1)
		}
	})
}
