package streaming

import (
	"bytes"
	"cmp"
	"math"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/jobs/internal/pipe"
)

// defaultMaps is Hadoop's, by which even a small file has two mappers.
const defaultMaps = 2

var tab = []byte("\t")

// inputRecords says how the lines that the engine reads are cut into keys and values. With no separator a line is a
// value.
type inputRecords struct{ separator []byte }

func (r inputRecords) cut(line []byte) (key, value []byte) {
	if r.separator == nil {
		return nil, line
	}
	key, value, _ = bytes.Cut(line, r.separator)
	return key, value
}

// input sets how the job reads. The key of a plain line is its offset, which is worked out only if it is wanted.
func (b *builder) input(format hadoop.Class, wantsKey bool) inputRecords {
	b.job.Input = jobs.Input{
		Splitting: jobs.Sized,
		Maps:      max(1, b.Int(hadoop.Maps, defaultMaps, 0, math.MaxInt32)),
		MinSplit:  int64(b.Int(hadoop.MinSplit, 0, 0, math.MaxInt64)),
	}
	if format == nLineInput {
		b.job.Input = jobs.Input{Splitting: jobs.ByLines, LinesPerSplit: b.Int(linesPerMap, 1, 1, math.MaxInt32)}
	}
	switch {
	case format == keyValueInput:
		first := []rune(b.Separator(keyValueSeparator))[0]
		return inputRecords{[]byte{byte(first)}}
	case wantsKey:
		b.job.Input.Offsets = true
		return inputRecords{tab}
	}
	return inputRecords{}
}

func (b *builder) mapper() startMapper {
	format := cmp.Or(b.Class(inputFormat, textInput, keyValueInput, nLineInput), textInput)
	if command := b.command(mapper, mapSide); command != nil {
		b.bare, command.environment.byLines = command.cutter.keyOnly(), format == nLineInput
		wantsKey := command.feedsKeyOnly || !b.Bool(ignoreKey, format == textInput)
		records := b.input(format, wantsKey)
		return command.mapper(records, wantsKey, b.job.Input.Offsets)
	}
	class := b.Class(mapper.class, identityMapper, inverseMapper, fieldSelector)
	records := b.input(format, class != fieldSelector || format != textInput)
	through := func(emit emitter) emitter { return emit }
	switch class {
	case inverseMapper:
		through = func(emit emitter) emitter { return func(key, value []byte) { emit(value, key) } }
	case fieldSelector:
		through = b.fieldSelection(mapSelection).mapper
	default:
		b.offsetKeys = b.job.Input.Offsets
	}
	return func(_ jobs.MapTask, emit emitter, _ shortcut) (jobs.Mapper, error) {
		emit = through(emit)
		return jobs.MapFunc(func(lines jobs.Lines) error {
			for line := range lines.All() {
				emit(records.cut(line))
			}
			return nil
		}), nil
	}
}

func (c *command) mapper(records inputRecords, wantsKey, offsets bool) startMapper {
	asRead := records.separator == nil || offsets && !c.feedsKeyOnly && bytes.Equal(c.inputSeparator, tab)
	return func(task jobs.MapTask, emit emitter, quick shortcut) (jobs.Mapper, error) {
		program, err := c.start(task, new(task.Split()), c.cutter.output(emit, quick))
		if err != nil || asRead {
			return program, err
		}
		return recordFeeder{program, c, records, wantsKey}, nil
	}
}

// recordFeeder is for a program that is not given the lines just as they are read.
type recordFeeder struct {
	*pipe.Program
	command  *command
	records  inputRecords
	wantsKey bool
}

func (f recordFeeder) Map(lines jobs.Lines) (err error) {
	for line := range lines.All() {
		if key, value := f.records.cut(line); f.wantsKey {
			err = f.command.feed(f.Program, 1, key, value)
		} else {
			err = f.WriteLine(value)
		}
		if err != nil {
			break
		}
	}
	return err
}
