package local_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/jobs/local"
)

// tinyMemory forces spills, scratch files and merges of two runs at a time.
const tinyMemory = 48 << 10

func randomLines(seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 1))
	lines := make([]string, 6000)
	for i := range lines {
		for range random.IntN(4) {
			lines[i] += fmt.Sprintf("%s%x\t ", strings.Repeat("\xe9", random.IntN(3)*9), random.IntN(1<<random.IntN(14)))
		}
	}
	return lines
}

func naiveCounts(lines []string) []string {
	counts := map[string]int{}
	for word := range strings.FieldsSeq(strings.Join(lines, " ")) {
		counts[word]++
	}
	var rows []string
	for word, count := range counts {
		rows = append(rows, fmt.Sprintf("%s\t%d\n", word, count))
	}
	slices.Sort(rows)
	return rows
}

// combiningCount is wordcount by way of Emit and a general combiner.
func combiningCount(t *testing.T) jobs.Job {
	job, err := builtin.Registry()["wordcount"].Build(jobs.Spec{})
	must(t, err)
	job.NewMapper = eachLine(func(task jobs.MapTask, line []byte) {
		for word := range bytes.FieldsSeq(line) {
			task.Emit(word, []byte{1})
		}
	})
	job.NewCombiner = func(task jobs.Task) (jobs.Reducer, error) {
		combined := task.Counter("combined")
		return jobs.ReduceFunc(func(word []byte, counts jobs.Values) error {
			task.Emit(word, binary.AppendUvarint(nil, jobs.Sum(counts)))
			combined.Add(1)
			return nil
		}), nil
	}
	return job
}

func TestJobsMatchNaiveTwins(t *testing.T) {
	for seed := range uint64(6) {
		lines := randomLines(seed)
		workIn(t, map[string]string{"in/a": strings.Join(lines[:4000], "\n") + "\n", "in/b.gz": gzipped(t, strings.Join(lines[4000:], "\r\n")+"\r\n")})
		memory := []int64{tinyMemory, 0}[seed%2]
		for _, name := range []string{"sort", "wordcount", ""} {
			spec := jobs.Spec{Name: name, Inputs: []string{"in"}, Output: "out", Overwrite: true, Reducers: 1 + int(seed)/2}
			status, err := run(t, combiningCount(t), spec, memory)
			must(t, err)
			counters, got := status.Counters, parts(t, "out")
			if squeezed := memory > 0; (counters.Spills > 0) != squeezed || (counters.ExtraMerges > 0) != squeezed {
				t.Errorf("seed %d, job %q, memory %d: %+v", seed, name, memory, counters)
			}
			if len(got) != spec.Reducers || slices.Contains(got, "") || counters.InputRecords != int64(len(lines)) {
				t.Fatalf("seed %d, job %q: %d parts, one perhaps empty, from %d lines", seed, name, len(got), counters.InputRecords)
			}
			if name == "sort" {
				if strings.Join(got, "") != strings.Join(slices.Sorted(slices.Values(lines)), "\n")+"\n" {
					t.Errorf("seed %d: the sorted lines differ", seed)
				}
				continue
			}
			rows := slices.Sorted(strings.Lines(strings.Join(got, "")))
			if !slices.Equal(rows, naiveCounts(lines)) || !slices.IsSorted(slices.Collect(strings.Lines(got[0]))) {
				t.Errorf("seed %d, job %q: the counts differ", seed, name)
			}
			if combined := counters.User["combined"]; name == "" && (combined == 0 || combined >= counters.MapOutputRecords) {
				t.Errorf("seed %d: the combiner made %d records of %d", seed, combined, counters.MapOutputRecords)
			}
		}
	}
}

func TestSortOfTinyInputsInManyParts(t *testing.T) {
	for text, want := range map[string]string{"": "", "b\n\na\nb": "\na\nb\nb\n"} {
		workIn(t, map[string]string{"in": text})
		_, err := run(t, jobs.Job{}, jobs.Spec{Name: "sort", Inputs: []string{"in"}, Output: "out", Reducers: 7}, 0)
		must(t, err)
		if got := parts(t, "out"); len(got) != 7 || strings.Join(got, "") != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestSecondarySortOfAKeyLargerThanMemory(t *testing.T) {
	var text strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&text, "%c%05d\n", "aaab"[i%4], i*7919%40_000)
	}
	workIn(t, map[string]string{"in": text.String()})
	topTwo := jobs.Job{
		NewMapper: eachLine(func(task jobs.MapTask, line []byte) { task.Emit(line, nil) }),
		Partition: func(key []byte, _ int) int { return int(key[0] - 'a') },
		Compare:   func(a, b []byte) int { return bytes.Compare(b, a) },
		SameGroup: func(a, b []byte) bool { return a[0] == b[0] },
		NewReducer: func(task jobs.Task) (jobs.Reducer, error) {
			return jobs.ReduceFunc(func(first []byte, values jobs.Values) error {
				values.Next()
				values.Next()
				task.Emit(first, values.Key())
				return nil
			}), nil
		},
	}
	_, err := run(t, topTwo, jobs.Spec{Inputs: []string{"in"}, Output: "out", Reducers: 2}, tinyMemory)
	must(t, err)
	if got := parts(t, "out"); !slices.Equal(got, []string{"a39999\ta39998\n", "b39997\tb39993\n"}) {
		t.Errorf("got %q", got)
	}
}

func TestMapOnlyJobKnowsItsFiles(t *testing.T) {
	workIn(t, map[string]string{"in/a": "2\n1", "in/b": "3"})
	job := jobs.Job{
		NewMapper: eachLine(func(task jobs.MapTask, line []byte) { task.Emit([]byte(task.Split().Path), line) }),
		Format:    func(dst, key, value []byte) []byte { return fmt.Appendf(dst, "%s=%s;", key, value) },
	}
	_, err := run(t, job, jobs.Spec{Inputs: []string{"in"}, Output: "out"}, 0)
	must(t, err)
	if got := parts(t, "out"); !slices.Equal(got, []string{"in/a=2;in/a=1;in/b=3;"}) || !slices.Contains(tree(t), "out/part-m-00000") {
		t.Errorf("got %q in %q", got, tree(t))
	}
}

// panicking counts the calls of Finish that were told of the failure.
type panicking struct {
	task     jobs.Task
	finished *atomic.Int64
}

func (panicking) Reduce([]byte, jobs.Values) error { panic("out of cheese") }

func (p panicking) Finish() error {
	if p.task.Context().Err() != nil {
		p.finished.Add(1)
	}
	return nil
}

func TestFaultyJobFailsAndTheProcessLives(t *testing.T) {
	workIn(t, map[string]string{"in": "a"})
	spec := jobs.Spec{Inputs: []string{"in"}, Output: "new/out", Reducers: 2}
	var finished atomic.Int64
	job := combiningCount(t)
	job.NewReducer = func(task jobs.Task) (jobs.Reducer, error) { return panicking{task, &finished}, nil }
	if wantFailure(t, job, spec, "failed 4 times: panic: out of cheese"); finished.Load() != 4 {
		t.Errorf("Finish saw %d failures", finished.Load())
	}
	job.Partition = func([]byte, int) int { return 2 }
	wantFailure(t, job, spec, "Partition chose reducer 2 of 2")
}

func TestCancelLeavesNothing(t *testing.T) {
	workIn(t, map[string]string{"in": strings.Join(randomLines(1), "\n")})
	ctx, cancel := context.WithCancel(t.Context())
	job := combiningCount(t)
	job.NewReducer = func(task jobs.Task) (jobs.Reducer, error) {
		cancel()
		return nil, context.Cause(task.Context())
	}
	registry := jobs.Registry{"": {Build: func(jobs.Spec) (jobs.Job, error) { return job, nil }}}
	_, err := local.Run(ctx, registry, jobs.Spec{Inputs: []string{"in"}, Output: "out"}, local.Options{Memory: tinyMemory})
	if !errors.Is(err, context.Canceled) || !slices.Equal(tree(t), []string{"in"}) {
		t.Errorf("got %v, and files %q", err, tree(t))
	}
}

func TestOneKeyWithTenTimesTheBudgetOfValues(t *testing.T) {
	const budget, values = 2 << 20, 400_000
	workIn(t, map[string]string{"in": "x"})
	job := jobs.Job{
		NewMapper: eachLine(func(task jobs.MapTask, key []byte) {
			for i := range values {
				task.Emit(key, fmt.Appendf(nil, "%060d", i))
			}
		}),
		NewReducer: func(task jobs.Task) (jobs.Reducer, error) {
			return jobs.ReduceFunc(func(key []byte, numbers jobs.Values) error {
				sum := 0
				for numbers.Next() {
					n, _ := strconv.Atoi(string(numbers.Value()))
					sum += n
				}
				task.Emit(key, fmt.Append(nil, sum))
				return nil
			}), nil
		},
	}
	status, err := run(t, job, jobs.Spec{Inputs: []string{"in"}, Output: "out"}, budget)
	must(t, err)
	if got := parts(t, "out"); got[0] != fmt.Sprintln("x\t"+fmt.Sprint(values*(values-1)/2)) || status.Counters.ShuffleBytes < 10*budget {
		t.Errorf("got %q from %d bytes", got, status.Counters.ShuffleBytes)
	}
}

// backwards is a combiner that holds its records back, and emits them last first.
type backwards struct {
	task    jobs.Task
	records [][2][]byte
}

func (b *backwards) Reduce(word []byte, counts jobs.Values) error {
	b.records = append(b.records, [2][]byte{bytes.Clone(word), binary.AppendUvarint(nil, jobs.Sum(counts))})
	return nil
}

func (b *backwards) Finish() error {
	for _, record := range slices.Backward(b.records) {
		b.task.Emit(record[0], record[1])
	}
	return nil
}

func TestACombinerMayEmitInAnyOrder(t *testing.T) {
	lines := randomLines(1)
	workIn(t, map[string]string{"in": strings.Join(lines, "\n")})
	job := combiningCount(t)
	job.NewCombiner = func(task jobs.Task) (jobs.Reducer, error) { return &backwards{task: task}, nil }
	_, err := run(t, job, jobs.Spec{Inputs: []string{"in"}, Output: "out", Reducers: 1}, tinyMemory)
	must(t, err)
	if got := strings.Join(parts(t, "out"), ""); got != strings.Join(naiveCounts(lines), "") {
		t.Errorf("the counts differ: %.200q", got)
	}
}
