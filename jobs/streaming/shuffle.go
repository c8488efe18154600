package streaming

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/hadoop/keyfield"
	"github.com/starling/starling/jobs/internal/batch"
)

// In the shuffle a key has its sortable form. A value starts with an unsigned varint: zero before the value itself, or
// else a count that stands for so many values of "1".

var one = []byte("1")

// sender puts records into the shuffle.
type sender struct {
	task       jobs.Task
	order      keyfield.Selection
	key, value []byte
}

func (s *sender) emit(key, value []byte) {
	s.key, s.value = s.order.AppendSortable(s.key[:0], key), append(append(s.value[:0], 0), value...)
	s.task.Emit(s.key, s.value)
}

// onesBeforeCounting is how many values of "1" in a row show that a mapper is counting things. The engine's table
// takes memory from its sorting, which pays only for such a mapper.
const onesBeforeCounting = 256

// mapSender is a mapper with its sender. Many mappers print little but "KEY\t1". It counts those records in the
// engine's table, so that each key is sorted and shuffled once and not each time that it occurs.
type mapSender struct {
	jobs.Mapper
	sender
	counter jobs.MapTask
	ones    int
	keys    batch.Keys
}

func (s *mapSender) emit(key, value []byte) {
	isOne := string(value) == string(one)
	if isOne && s.ones == onesBeforeCounting {
		if s.keys.Add(s.order.AppendSortable(s.keys.Text, key)) {
			s.count()
		}
		return
	}
	if isOne {
		s.ones++
	} else if s.ones < onesBeforeCounting {
		s.ones = 0
	}
	s.sender.emit(key, value)
}

// takeOnes is a shortcut for short keys that are their own sortable form. It copies them into the same batches as emit,
// since batches that followed the reads of the pipe would spill differently when a map is run again.
func (s *mapSender) takeOnes(lines jobs.Lines) jobs.Lines {
	const window, ending = 16, "\t1\n"
	if s.ones < onesBeforeCounting {
		return lines
	}
	text, bounds := slices.Grow(s.keys.Text, batch.Size+window-len(s.keys.Text)), s.keys.Bounds
	for len(lines) >= window+len(ending) {
		size := plainBytes(binary.LittleEndian.Uint64(lines))
		size += size / 8 * plainBytes(binary.LittleEndian.Uint64(lines[8:]))
		if string(lines[size:][:len(ending)]) != ending {
			break
		}
		start := uint(len(text))
		*(*[window]byte)(text[start : start+window]) = [window]byte(lines)
		text, bounds, lines = text[:start+size], append(bounds, uint32(start), uint32(start+size)), lines[size:][len(ending):]
		if batch.IsFull(text, bounds) {
			s.counter.Count(jobs.Keys{Text: text, Bounds: bounds})
			text, bounds = text[:0], bounds[:0]
		}
	}
	s.keys = batch.Keys{Text: text, Bounds: bounds}
	return lines
}

// plainBytes returns how many of eight bytes come before a tab, a line feed or any lower byte.
func plainBytes(eight uint64) uint {
	const each = 0x0101010101010101
	return uint(bits.TrailingZeros64((eight-('\n'+1)*each)&^eight&(0x80*each))) / 8
}

func (s *mapSender) count() { s.counter.Count(jobs.Keys(s.keys.Take())) }

func (s *mapSender) Finish() error {
	err := s.Mapper.Finish()
	if err == nil && !s.keys.IsEmpty() {
		s.count()
	}
	return err
}

// receiver gives a reducer the records as they were before the shuffle.
type receiver struct {
	jobs.Reducer
	order  keyfield.Selection
	values receivedValues
}

func (r *receiver) Reduce(key []byte, values jobs.Values) error {
	r.values = receivedValues{sent: values, key: r.order.Original(key)}
	return r.Reducer.Reduce(r.values.key, &r.values)
}

type receivedValues struct {
	sent       jobs.Values
	key, value []byte
	repeats    uint64
}

func (v *receivedValues) Key() []byte   { return v.key }
func (v *receivedValues) Value() []byte { return v.value }

func (v *receivedValues) Next() bool {
	if v.repeats > 0 {
		v.repeats--
		return true
	}
	if !v.sent.Next() {
		return false
	}
	sent := v.sent.Value()
	if count, _ := binary.Uvarint(sent); count > 0 {
		v.value, v.repeats = one, count-1
	} else {
		v.value = sent[1:]
	}
	return true
}

// skipRepeats moves past the values that are known to equal the current one, and returns how many they are.
func skipRepeats(values jobs.Values) (skipped uint64) {
	if v, ok := values.(*receivedValues); ok {
		skipped, v.repeats = v.repeats, 0
	}
	return skipped
}
