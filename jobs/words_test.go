package jobs_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/jobs"
)

func TestWordsMatchesNaiveTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const separators = " \t\n\r\f"
	mostBatches := 0
	for range 2000 {
		text := make([]byte, random.IntN(1<<random.IntN(14)))
		density := random.Float64()
		for i := range text {
			if text[i] = byte(random.Uint32()); random.Float64() < density*density {
				text[i] = separators[random.IntN(len(separators))]
			}
		}
		var got []string
		batches := 0
		for words := range jobs.Words(text) {
			batches++
			for word := range words.All() {
				got = append(got, string(word))
			}
		}
		mostBatches = max(mostBatches, batches)
		want := strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune(separators, r) })
		if !slices.Equal(got, want) {
			t.Fatalf("words of %q:\n got %q\nwant %q", text, got, want)
		}
	}
	if mostBatches < 3 {
		t.Fatal("no text needed several batches")
	}
}
