package builtin

import (
	"math"
	"math/big"
	"strings"
	"testing"
)

func FuzzRows(f *testing.F) {
	for _, text := range []string{"1000", "5k", "92233t", "92234t", "-1"} {
		f.Add(text)
	}
	zeros := strings.NewReplacer("k", "000", "m", "000000", "b", "000000000", "t", "000000000000")
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := parseRows(text)
		if want, _ := new(big.Int).SetString(zeros.Replace(text), 10); err == nil && (!want.IsUint64() || want.Uint64() != rows || rows > math.MaxInt64/teraRecord) {
			t.Fatalf("got %d, want %v", rows, want)
		}
	})
}
