package jobs_test

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/jobstest"
	"github.com/starling/starling/ring/errs"
)

func builderOf[K, V any](stage *jobs.Stage[K, V]) jobs.Builder {
	return func(jobs.Spec) (jobs.Job, error) { return stage.Job() }
}

func on(inputs ...string) jobstest.Case { return jobstest.Case{Inputs: inputs} }

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

var eachLineOnce = jobs.MapLines(jobs.AllInputs, func(line string, out *jobs.Out[string, int]) error {
	out.Emit(line, 1)
	return nil
})

func TestTheJobsOwnPartitionOrderAndGroups(t *testing.T) {
	by := jobs.Shuffle[string, int]{
		Reducers:  2,
		Partition: func(word string, reducers int) int { return len(word) % reducers },
		Compare:   func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) },
		SameGroup: func(a, b string) bool { return len(a) == len(b) },
		Combine:   jobs.Add[int],
	}
	stage := jobs.Reduce(by, func(group *jobs.Group[string, int], out *jobs.Out[int, []string]) error {
		var words []string
		for word, count := range group.All() {
			words = append(words, fmt.Sprint(word, count))
		}
		out.Emit(len(group.Key), words)
		return nil
	}, eachLineOnce)
	parts := jobstest.Run(t, builderOf(stage), on("b\nyy\nccc\na\nxx\nb\nb\n")).Parts
	wantLines(t, parts[0], "2\txx1,yy1")
	wantLines(t, parts[1], "3\tccc1", "1\ta1,b3")
}

func TestSameGroupIsAskedAboutNeighbours(t *testing.T) {
	by := jobs.Shuffle[string, int]{Reducers: 1, SameGroup: func(a, b string) bool { return b[0]-a[0] <= 1 }}
	stage := jobs.Reduce(by, jobs.Total, eachLineOnce)
	wantLines(t, jobstest.Run(t, builderOf(stage), on("a\nb\nc\nd\nm\nx\ny\nz\n")).Lines, "a\t4", "m\t1", "x\t3")
}

func TestADelimiterAppliesToTheInputAndNotToAStage(t *testing.T) {
	counts := jobs.MapStage(jobs.MapOnly(eachLineOnce), func(record string, n int, out *jobs.Out[string, int]) error {
		out.Emit(record, n)
		return nil
	})
	delimited := jobstest.Case{Inputs: []string{"a;b;a"}, Settings: map[string]string{"textinputformat.record.delimiter": ";"}}
	total := func(maps ...jobs.Map[string, int]) jobs.Builder {
		return builderOf(jobs.Reduce(jobs.Shuffle[string, int]{}, jobs.Total, maps...))
	}
	wantLines(t, jobstest.Run(t, total(counts), delimited).Sorted(), "a\t2", "b\t1")
	if _, err := jobstest.Try(t, total(counts, eachLineOnce), delimited); !strings.Contains(fmt.Sprint(err), "reads both") {
		t.Errorf("a stage that reads both gave %v", err)
	}
}

func TestAnyBytesPassBetweenStages(t *testing.T) {
	awkward := []string{"\xef\xbb\xbfa", "\xff\xfe", "\x1f\x8b", "\r\n", "\t", "", "\x00", "\xf5\x8a"}
	first := jobs.MapOnly(jobs.MapLines(0, func(_ string, out *jobs.Out[string, []byte]) error {
		out.Counter("first stage").Add(1)
		for _, s := range awkward {
			out.Emit(s, []byte(s))
		}
		return nil
	}))
	compare := jobs.MapStage(first, func(key string, value []byte, out *jobs.Out[int, int]) error {
		if key == string(value) {
			jobs.Count(out, slices.Index(awkward, key))
		}
		return nil
	})
	fromInput := jobs.MapLines(0, func(_ string, out *jobs.Out[int, int]) error { out.Emit(0, -5); return nil })
	result := jobstest.Run(t, builderOf(jobs.Reduce(jobs.Shuffle[int, int]{}, jobs.Total, compare, fromInput, compare)), on("x"))
	wantLines(t, result.Sorted(), "0\t-3", "1\t2", "2\t2", "3\t2", "4\t2", "5\t2", "6\t2", "7\t2")
	if n := result.Counters["first stage"]; n != 1 {
		t.Errorf("the first stage ran %d times", n)
	}
}

func TestStateLastsForATask(t *testing.T) {
	longest := jobs.PerTask(func(out *jobs.Out[string, struct{}]) (*string, error) {
		word := new(string)
		out.AtEnd(func() error { out.Emit(*word, struct{}{}); return nil })
		return word, nil
	})
	stage := jobs.Reduce(jobs.Shuffle[string, int]{Reducers: 1}, func(group *jobs.Group[string, int], out *jobs.Out[string, struct{}]) error {
		word, err := longest(out)
		if len(group.Key) > len(*word) {
			*word = group.Key
		}
		return err
	}, eachLineOnce)
	wantLines(t, jobstest.Run(t, builderOf(stage), on("a\nbbb\ncc\n")).Lines, "bbb")
}

func TestCountingWithoutAShuffleEmitsOnes(t *testing.T) {
	stage := jobs.MapOnly(jobs.MapLines(0, func(line string, out *jobs.Out[string, int]) error {
		jobs.CountWords(out, line)
		jobs.Count(out, "end")
		return nil
	}))
	compressed := func(jobs.Spec) (jobs.Job, error) {
		job, err := stage.Job()
		job.Output.Compression = ".gz"
		return job, err
	}
	wantLines(t, jobstest.Run(t, compressed, on("a b a")).Lines, "a\t1", "b\t1", "a\t1", "end\t1")
}

func TestWordsAreCountedInShortAndLongText(t *testing.T) {
	byLine := jobs.MapLines(0, func(line string, out *jobs.Out[string, int]) error { jobs.CountWords(out, line); return nil })
	byBatch := jobs.MapBatches(0, func(lines jobs.Lines, out *jobs.Out[string, int]) error { jobs.CountWords(out, lines); return nil })
	input := strings.Repeat("a b\n", 5000) + strings.Repeat("c ", 5000) + "\nb"
	for _, words := range []jobs.Map[string, int]{byLine, byBatch} {
		result := jobstest.Run(t, builderOf(jobs.Reduce(jobs.Shuffle[string, int]{}, jobs.Total, words)), on(input))
		wantLines(t, result.Sorted(), "a\t5000", "b\t5001", "c\t5000")
	}
}

func TestMistakesInAStageAreNamed(t *testing.T) {
	unencodable := jobs.MapOnly(jobs.MapLines(0, func(string, *jobs.Out[string, error]) error { return nil }))
	reader := jobs.MapStage(unencodable, func(string, error, *jobs.Out[string, int]) error { return nil })
	total := func(by jobs.Shuffle[string, int], maps ...jobs.Map[string, int]) jobs.Builder {
		return builderOf(jobs.Reduce(by, jobs.Total, maps...))
	}
	type shuffle = jobs.Shuffle[string, int]
	for says, build := range map[string]jobs.Builder{
		"value type error":  total(shuffle{}, reader),
		"at least one map":  total(shuffle{}),
		"GroupFields is 1":  total(shuffle{GroupFields: 1}, eachLineOnce),
		"needs a Partition": total(shuffle{SameGroup: strings.EqualFold}, eachLineOnce),
		"total order":       total(shuffle{TotalOrder: true, Partition: func(string, int) int { return 0 }}, eachLineOnce),
		`key "x": too odd`: builderOf(jobs.Reduce(shuffle{}, func(*jobs.Group[string, int], *jobs.Out[int, int]) error {
			return errs.Invalid.New("too odd")
		}, eachLineOnce)),
	} {
		if _, err := jobstest.Try(t, build, on("x")); errs.KindOf(err) != errs.Invalid || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestSettings(t *testing.T) {
	spec := jobs.Spec{Settings: map[string]string{"wait": "2s", "n": "1.5"}}
	wait, _ := jobs.Setting(spec, "wait", time.Hour)
	share, _ := jobs.Setting(spec, "n", 0.0)
	name, _ := jobs.Setting(spec, "name", "none")
	_, err := jobs.Setting(spec, "n", 0)
	wantLines(t, []string{fmt.Sprintln(wait, share, name, err)}, "2s 1.5 none the setting n must be a whole number, not \"1.5\"\n")
}

func TestRecordsCostNoAllocation(t *testing.T) {
	type key struct {
		word string
		size float64 `jobs:"desc"`
	}
	const records = 100_000
	var input strings.Builder
	for i := range records {
		fmt.Fprintln(&input, i)
	}
	first := jobs.Reduce(jobs.Shuffle[key, int]{GroupFields: 1, Combine: jobs.Add[int]}, jobs.Total,
		jobs.MapLines(0, func(line string, out *jobs.Out[key, int]) error { out.Emit(key{line, 1}, 1); return nil }))
	second := jobs.Reduce(jobs.Shuffle[key, int]{}, jobs.Total,
		jobs.MapStage(first, func(k key, _ int, out *jobs.Out[key, int]) error { jobs.Count(out, k); return nil }))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := jobstest.Run(t, builderOf(second), on(input.String()))
	runtime.ReadMemStats(&after)
	if n := after.Mallocs - before.Mallocs; len(result.Lines) != records || n > records/10 && !poolsLeak() {
		t.Errorf("%d allocations for %d records", n, len(result.Lines))
	}
	job, _ := first.Job()
	if got := job.ShowKey([]byte("a\x00\x00\x40\x0f\xff\xff\xff\xff\xff\xff")); got != "a, 1" {
		t.Errorf("a key is shown as %q", got)
	}
}

// poolsLeak is true under the race detector, where a sync.Pool drops some of what it is given.
func poolsLeak() bool {
	built, _ := debug.ReadBuildInfo()
	return slices.Contains(built.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
