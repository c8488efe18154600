package worker

import (
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/guard"
	"github.com/starling/starling/jobs/internal/input"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

type mapAttempt struct {
	*attempt
	reader *input.Reader
	bytes  int64
	file   string
}

func newMapAttempt(a *attempt) *mapAttempt {
	m := &mapAttempt{attempt: a, reader: input.NewReader(a.worker.config.Storage)}
	for _, split := range a.Splits {
		m.bytes += split.Length
	}
	return m
}

func (m *mapAttempt) progress() task.Progress {
	return task.Progress{Done: m.reader.Bytes.Load(), Total: m.bytes}
}

func (m *mapAttempt) run() (*mapOutput, error) {
	if m.Setup.Reducers == 0 {
		return nil, m.writePart(func(part *partWriter) error { return m.feed(directTask{part, m}) })
	}
	collector := newCollector(m)
	defer collector.free()
	if err := m.feed(collector); err != nil {
		return nil, err
	}
	return collector.finish()
}

// feed runs a mapper over the splits.
func (m *mapAttempt) feed(to jobs.MapTask) error {
	mapper, err := m.job.NewMapper(to)
	if err != nil {
		return err
	}
	err = guard.Drive(m.ctx, m.fail, func() error {
		for _, split := range m.Splits {
			m.file = split.Path
			if err := m.reader.Read(m.ctx, split, mapper.Map); err != nil {
				return err
			}
		}
		return nil
	}, mapper.Finish)
	m.counters.InputBytes = m.reader.Bytes.Load()
	m.counters.LocalInputBytes = m.reader.LocalBytes.Load()
	m.counters.InputRecords = m.reader.Lines.Load()
	return err
}

// directTask is the jobs.MapTask of a job that has no reducers.
type directTask struct {
	*partWriter
	source *mapAttempt
}

func (d directTask) InputFile() string { return d.source.file }

func (d directTask) Count(jobs.Keys) {
	d.fail(errs.Invalid.New("Count needs a reducer to add up the counts"))
}
