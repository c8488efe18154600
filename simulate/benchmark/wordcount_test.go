package benchmark_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/benchmark"
	"github.com/starling/starling/simulate/rig"
)

var mebibytes = flag.Int64("mib", 1024, "size of the benchmarks' input in MiB")

const (
	seed   = 1
	rounds = 3
)

// duckDBWordCount reads whole lines, by a delimiter that is in none of them.
const duckDBWordCount = `copy (
	select w, count(*) from (
		select unnest(string_split(line, ' ')) w
		from read_csv('text', columns={line: 'varchar'}, header=false, delim=chr(1), quote='', escape='', auto_detect=false)
	) group by w order by w
) to '%s' (header false, delimiter '\t', quote '')`

// contender is one way of counting. Each run gets a name for its output that has not been used.
type contender struct {
	name    string
	run     func(output string)
	read    func(output string) []byte
	seconds []float64
}

func (c *contender) median() float64 { return median(c.seconds) }

// BenchmarkWordCount times whole commands, from start to exit, on input that is already stored. It reports the
// median seconds of each, and their ratios to DuckDB's.
func BenchmarkWordCount(b *testing.B) {
	duckDB, err := exec.LookPath("duckdb")
	if err != nil {
		b.Skip("there is no duckdb on PATH to compare with")
	}
	binary := rig.Build(b)
	b.Chdir(b.TempDir())
	text, err := os.Create("text")
	ringtest.Must(b, err)
	// Synced, so that the disk is not still busy with it during the first round.
	ringtest.Must(b, errors.Join(benchmark.WriteText(text, *mebibytes<<20, seed), text.Sync(), text.Close()))
	peers := rig.Start(b, binary, 3)
	peers.Run("fs", "put", "text", "/text")
	peers.Settle()

	contenders := []*contender{{
		name: "duckdb",
		run:  func(output string) { rig.Execute(b, duckDB, "-c", fmt.Sprintf(duckDBWordCount, output)) },
		read: func(output string) []byte { return readAll(b, output) },
	}, {
		name: "cluster",
		run:  func(output string) { peers.Run("run", "wordcount", "/text", "/"+output) },
		read: func(output string) []byte { return peers.Run("fs", "cat", "/"+output+"/part-*") },
	}, {
		name: "local",
		run:  func(output string) { peers.Run("run", "--local", "wordcount", "text", output) },
		read: func(output string) []byte { return readAll(b, output+"/part-*") },
	}}
	for b.Loop() {
		for range rounds {
			race(b, contenders)
		}
	}
	b.ReportMetric(0, "ns/op") // it would be the sum of everything
	for i, c := range contenders {
		b.Logf("%s on %d MiB: %.2f s", c.name, *mebibytes, c.seconds)
		b.ReportMetric(c.median(), c.name+"-s")
		if i > 0 {
			b.ReportMetric(c.median()/contenders[0].median(), c.name+"/duckdb")
		}
	}
}

// race runs each contender once, so that a slow spell of the machine falls on all of them, and checks that they agree.
func race(b *testing.B, contenders []*contender) {
	var want []string
	for i, c := range contenders {
		output := fmt.Sprint(c.name, len(c.seconds))
		c.seconds = append(c.seconds, seconds(func() { c.run(output) }))
		got := slices.Sorted(strings.Lines(string(c.read(output))))
		if i == 0 {
			want = got
		}
		if len(got) == 0 || !slices.Equal(got, want) {
			b.Fatalf("the %d counts of %s are not the %d of %s", len(got), c.name, len(want), contenders[0].name)
		}
	}
}

func readAll(b *testing.B, pattern string) (all []byte) {
	names, err := filepath.Glob(pattern)
	ringtest.Must(b, err)
	for _, name := range names {
		content, err := os.ReadFile(name)
		ringtest.Must(b, err)
		all = append(all, content...)
	}
	return all
}
