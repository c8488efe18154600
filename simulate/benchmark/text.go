// Package benchmark measures whole commands and the Go client on peer processes, some beside other systems on the same
// input.
//
//	go test ./simulate/benchmark -run '^$' -bench WordCount -mib 1024
//	go test ./simulate/benchmark -run '^$' -bench ManyFiles -files 1000000 -timeout 0
//	go test ./simulate/benchmark -run '^$' -bench HugeFile -huge-mib 10240 -timeout 0
//	go test ./simulate/benchmark -run '^$' -bench Transfer -mib 1024 -small-files 5000
//
// Only figures from one run can be compared. Memory is read from /proc, so the benchmarks that report it need Linux.
package benchmark

import (
	"bufio"
	"io"
	"math/rand/v2"
	"strconv"
)

const vocabulary = 1_000_000

// WriteText writes lines of Zipf-distributed words, up to the first line that reaches size bytes. A seed always
// gives the same text.
func WriteText(w io.Writer, size int64, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 1))
	words := make([][]byte, vocabulary)
	for rank := range words {
		// As in natural language, rarer words are longer.
		words[rank] = make([]byte, len(strconv.Itoa(rank))+1+random.IntN(6))
		for i := range words[rank] {
			words[rank][i] = byte('a' + random.IntN(26))
		}
	}
	zipf := rand.NewZipf(random, 1.1, 2, vocabulary-1)
	out := bufio.NewWriterSize(w, 1<<20)
	for line := []byte(nil); size > 0; size -= int64(len(line)) {
		line = line[:0]
		for range 4 + random.IntN(16) {
			line = append(append(line, words[zipf.Uint64()]...), ' ')
		}
		line[len(line)-1] = '\n'
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
