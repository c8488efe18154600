package streaming

import (
	"bytes"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/ring/ringtest"
)

func naiveWords(command string) (words []string) {
	for command = strings.TrimLeft(command, " "); command != ""; command = strings.TrimLeft(command, " ") {
		var word string
		if quote := command[:1]; quote == `'` || quote == `"` {
			word, command, _ = strings.Cut(command[1:], quote)
		} else {
			end := strings.IndexAny(command+" ", ` '"`)
			word, command = command[:end], command[end:]
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

// A command's words and a variable reach the task as typed, through the properties that carry them.
func FuzzCommandLine(f *testing.F) {
	f.Add(`awk '{print $1 "%+"}' a"b c`, "it's a \\ $value\n")
	f.Fuzz(func(t *testing.T, mapperLine, value string) {
		want := naiveWords(mapperLine)
		if len(want) == 0 || className.MatchString(mapperLine) {
			return
		}
		spec := jobs.Spec{Settings: map[string]string{}}
		ringtest.Must(t, Options{Inputs: []string{"in"}, Output: "out", Mapper: mapperLine, Variables: []string{"V=" + value}}.Apply(&spec))
		b := &builder{Properties: hadoop.Read(spec.Settings)}
		c := b.command(mapper, mapSide)
		if b.Err() != nil || !slices.Equal(c.args, want) {
			t.Fatalf("got %q and %v, want %q", c.args, b.Err(), want)
		}
		if variables := c.environment.of(jobs.Info{}, nil); !slices.Contains(variables, "V="+value) {
			t.Fatalf("the variables are %q", variables)
		}
	})
}

// listener notes what a reporter makes of a line.
type listener struct {
	jobs.Task
	counters map[string]*atomic.Int64
	status   string
	log      strings.Builder
}

func (l *listener) SetStatus(text string) { l.status = text }
func (l *listener) Log() io.Writer        { return &l.log }

func (l *listener) Counter(name string) *atomic.Int64 {
	l.counters[name] = new(atomic.Int64)
	return l.counters[name]
}

var counterLine = regexp.MustCompile(`^([^,]*),([^,]*),([-+]?\d+),*$`)

// A line that is meant for the framework counts, sets the status or gets a warning.
func FuzzReporter(f *testing.F) {
	for _, line := range []string{"reporter:counter:g,n,-5, ", "reporter:counter:g,1", "reporter:status: busy ", "reporter:", "other"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		task := &listener{counters: map[string]*atomic.Int64{}}
		r := newReporter(task, "reporter:")
		r.take([]byte(line))
		taken := r.take([]byte(line)) // which finds the counter in the cache
		got, want := map[string]int64{}, map[string]int64{}
		for name, counter := range task.counters {
			got[name] = counter.Load()
		}
		status, isStatus := strings.CutPrefix(line, "reporter:status:")
		fields, isCounter := strings.CutPrefix(line, "reporter:counter:")
		if parts := counterLine.FindStringSubmatch(strings.TrimSpace(fields)); isCounter && parts != nil {
			if amount, err := strconv.ParseInt(parts[3], 10, 64); err == nil {
				want[parts[1]+"."+parts[2]] = 2 * amount
			}
		}
		if taken != strings.HasPrefix(line, "reporter:") || !maps.Equal(got, want) || isStatus && task.status != strings.TrimSpace(status) ||
			(task.log.Len() > 0) != (taken && !isStatus && len(want) == 0) {
			t.Fatalf("taken: %t, counters: %v, status: %q, log: %q", taken, got, task.status, &task.log)
		}
	})
}

func FuzzCutter(f *testing.F) {
	f.Add("a::b:::c", "::", uint8(1))
	f.Fuzz(func(t *testing.T, line, separator string, moreFields uint8) {
		if separator == "" {
			return
		}
		count, wantKey, wantValue := 1+int(moreFields), line, ""
		if fields := strings.SplitN(line, separator, count+1); len(fields) > count {
			wantKey, wantValue = strings.Join(fields[:count], separator), fields[count]
		}
		if key, value := (cutter{[]byte(separator), count}).cut([]byte(line)); string(key) != wantKey || string(value) != wantValue {
			t.Fatalf("got %q and %q, want %q and %q", key, value, wantKey, wantValue)
		}
	})
}

func FuzzShortcut(f *testing.F) {
	f.Add([]byte("word\t1\nsixteen bytes ..\t1\n\x00\t1\na\t11\nlast of the lines\t1"))
	f.Fuzz(func(t *testing.T, text []byte) {
		run := func(useShortcut bool) []string {
			task := &recorder{}
			s := &mapSender{Mapper: jobs.MapFunc(nil), sender: sender{task: task}, counter: task, ones: onesBeforeCounting}
			var quick shortcut
			if useShortcut {
				quick = s.takeOnes
			}
			ringtest.Must(t, cutter{tab, 1}.output(s.emit, quick)(append(bytes.Clone(text), '\n')))
			ringtest.Must(t, s.Finish())
			return task.calls
		}
		if got, want := run(true), run(false); !slices.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

// A list of fields costs bounded memory, and selects only what is in the line.
func FuzzFieldSelection(f *testing.F) {
	f.Add("3,0-1:2,5-", "a\tb\tc\td\te\tf\tg")
	f.Add(strings.Repeat("0-9999,", 1000), "a")
	f.Fuzz(func(t *testing.T, list, line string) {
		const name = "list"
		b := &builder{Properties: hadoop.Read(map[string]string{name: list})}
		var s fieldSelection
		ringtest.AllocatesAtMost(t, 12<<20+256*len(list), func() { s = b.fieldSelection(name) })
		if b.Err() != nil {
			return
		}
		key, _ := s.selector()([]byte(line))
		fields := strings.Split(line, "\t")
		var want []string
		for _, i := range s.key {
			want = append(want, append(fields[min(i, len(fields)):], "")[0])
		}
		if string(key) != strings.Join(want, "\t") {
			t.Fatalf("the fields %v gave %q", s.key, key)
		}
	})
}

func FuzzAsJava(f *testing.F) {
	f.Add("\ue000", "😀", 1e7)
	f.Fuzz(func(t *testing.T, a, b string, number float64) {
		want := slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
		if got := compareAsUTF16([]byte(a), []byte(b)); utf8.ValidString(a) && utf8.ValidString(b) && got != want {
			t.Fatalf("they compare as %d, not %d", got, want)
		}
		text := string(appendDouble(nil, number))
		if got, err := strconv.ParseFloat(text, 64); err != nil || got != number && !math.IsNaN(number) {
			t.Fatalf("%v is written as %s", number, text)
		}
	})
}

// listed is the values of one key.
type listed struct {
	jobs.Values
	left []string
	now  string
}

func (l *listed) Value() []byte { return []byte(l.now) }

func (l *listed) Next() bool {
	if len(l.left) == 0 {
		return false
	}
	l.now, l.left = l.left[0], l.left[1:]
	return true
}

// A combiner changes no result of "-reducer aggregate".
func FuzzAggregate(f *testing.F) {
	f.Add("LongValueSum:a", "1\n-5\n+7", uint8(2))
	f.Add("valuehistogram:a:b", "x\ty\t2\nz\nz\t3", uint8(2))
	f.Add("StringValueMin:", "b\n\na", uint8(1))
	f.Add("UniqValueCount:u", "b\nb\na", uint8(1))
	f.Fuzz(func(t *testing.T, key, lines string, first uint8) {
		fold := func(combining bool, values []string) (results []string, err error) {
			r, _ := aggregate(combining)(nil, func(_, value []byte) { results = append(results, string(value)) })
			err = r.Reduce([]byte(key), &listed{left: values})
			return results, err
		}
		values := strings.Split(lines, "\n")
		cut := 1 + int(first)%len(values)
		want, refusal := fold(false, values)
		got, err := fold(true, values[:cut])
		if err == nil {
			got, err = fold(false, append(got, values[cut:]...))
		}
		if (err == nil) != (refusal == nil) || err == nil && !slices.Equal(got, want) {
			t.Fatalf("got %q and %v, want %q and %v", got, err, want, refusal)
		}
	})
}
