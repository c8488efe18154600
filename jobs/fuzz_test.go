package jobs_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/jobs"
)

func FuzzWords(f *testing.F) {
	f.Add("one\ttwo\v\xa0 \r\n\x89three\f", uint8(200))
	f.Fuzz(func(t *testing.T, text string, copies uint8) {
		text = strings.Repeat(text, int(copies))
		var got []string
		for words := range jobs.Words([]byte(text)) {
			for word := range words.All() {
				got = append(got, string(word))
			}
		}
		if want := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\r\f", r) }); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
