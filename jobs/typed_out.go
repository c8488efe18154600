package jobs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/starling/starling/jobs/internal/batch"
	"github.com/starling/starling/jobs/internal/coding"
	"github.com/starling/starling/ring/errs"
)

// Out takes the records of a typed map or reduce function, from one goroutine at a time. Through its Task it also
// gives counters, the log and the context.
type Out[K, V any] struct {
	Task
	put   func(*K, *V)
	key   K
	value V

	mapTask MapTask          // nil in a reducer
	keys    *coding.Codec[K] // nil unless the records go to a shuffle
	counted batch.Keys
	words   []byte

	locals []local
	atEnd  []func() error
}

// Emit copies a record to the output.
func (o *Out[K, V]) Emit(key K, value V) {
	o.key, o.value = key, value
	o.put(&o.key, &o.value)
}

// Split is where a map is reading, with the file's path. It is empty in a reducer.
func (o *Out[K, V]) Split() Split {
	if o.mapTask == nil {
		return Split{}
	}
	return o.mapTask.Split()
}

// Count is out.Emit(key, 1), except that before a shuffle the ones are added up in a hash table, which is several
// times faster than a combiner. The reduce function must sum its values, as [Total] does.
func Count[K any, V int | int64 | uint64](out *Out[K, V], key K) {
	if out.keys == nil {
		out.Emit(key, 1)
		return
	}
	out.key = key
	if out.counted.Add(out.keys.Append(out.counted.Text, &out.key)) {
		out.flushCounts()
	}
}

// CountWords calls [Count] for each of the [Words] of text, only faster.
func CountWords[V int | int64 | uint64, Text ~string | ~[]byte](out *Out[string, V], text Text) {
	if out.keys == nil || len(text) >= batch.Size {
		countWords(out, []byte(text))
	} else if out.words = append(append(out.words, text...), '\n'); len(out.words) >= batch.Size {
		out.flushCounts()
	}
}

func countWords[V int | int64 | uint64](out *Out[string, V], text []byte) {
	for words := range Words(text) {
		if out.keys != nil {
			out.mapTask.Count(words)
			continue
		}
		for word := range words.All() {
			out.Emit(string(word), 1)
		}
	}
}

func (o *Out[K, V]) flushCounts() {
	if !o.counted.IsEmpty() {
		o.mapTask.Count(Keys(o.counted.Take()))
	}
	for words := range Words(o.words) {
		o.mapTask.Count(words)
	}
	o.words = o.words[:0]
}

// AtEnd has f called after the task's last record, unless the task has failed. f may emit.
func (o *Out[K, V]) AtEnd(f func() error) { o.atEnd = append(o.atEnd, f) }

func (o *Out[K, V]) finish() error {
	for i := 0; i < len(o.atEnd) && o.Context().Err() == nil; i++ {
		if err := o.atEnd[i](); err != nil {
			return err
		}
	}
	o.flushCounts()
	return nil
}

// local is what a function from PerTask has made in one task.
type local struct {
	id    *byte
	value any
	err   error
}

// PerTask returns a function that calls create the first time that a task uses it, and then gives that task the same
// result. It is the place for a table read from a side file, and for anything else that outlasts one record.
func PerTask[T, K, V any](create func(*Out[K, V]) (T, error)) func(*Out[K, V]) (T, error) {
	id := new(byte)
	return func(out *Out[K, V]) (T, error) {
		for _, l := range out.locals {
			if l.id == id {
				return *l.value.(*T), l.err
			}
		}
		value, err := create(out)
		out.locals = append(out.locals, local{id, &value, err})
		return value, err
	}
}

// SideLines reads the whole of a side file as lines without their ends. As with an input, a line may end in LF, CRLF
// or CR, and a byte order mark is obeyed. task is a [Task] or an [Out].
func SideLines(task interface{ Dir() (string, error) }, name string) ([]string, error) {
	dir, err := task.Dir()
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.Invalid.New("the job needs the side file %s: give it with -files", name)
	} else if err != nil {
		return nil, err
	}
	if content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content); err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	if text == "" {
		return nil, nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), nil
}
