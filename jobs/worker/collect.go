package worker

import (
	"context"
	"encoding/binary"

	"github.com/dustin/go-humanize"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/guard"
	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/internal/sorter"
	"github.com/starling/starling/jobs/internal/spool"
	"github.com/starling/starling/jobs/internal/tally"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

const (
	// maxRun bounds a sorted run however much memory there is. Larger ones sort slower than they save in merging.
	maxRun = 128 << 20
	// maxTable is room for tens of millions of keys.
	maxTable = 1 << 30
)

// mapOutput is the sorted runs of a map. They are not merged here: the reduce has to merge anyway.
type mapOutput struct {
	spool *spool.Spool
	// segments holds, for each partition, its part of each run that has any.
	segments [][]segment.Segment
	digest   task.Digest
}

// collector is the jobs.MapTask of a job that has reducers.
type collector struct {
	*mapAttempt
	order  sorter.Order
	buffer *sorter.Buffer
	table  *tally.Table // made on the first Count
	writer *segment.Writer
	output *mapOutput // nil once it has been handed over
}

func newCollector(m *mapAttempt) *collector {
	w, partitions := m.worker, m.Setup.Reducers
	kept := spool.New(w.config.Disk, w.scratchName(), w.kept)
	return &collector{
		mapAttempt: m,
		order:      sorter.Order{Partitions: partitions, Cuts: m.Setup.Cuts, Partition: m.job.Partition, Compare: m.job.Compare},
		buffer:     sorter.NewBuffer(int(min(w.taskMemory, maxRun))),
		writer:     segment.NewWriter(kept),
		output:     &mapOutput{spool: kept, segments: make([][]segment.Segment, partitions)},
	}
}

func (c *collector) InputFile() string { return c.file }

func (c *collector) Emit(key, value []byte) {
	c.counters.MapOutputRecords++
	c.add(key, value)
}

func (c *collector) Count(keys jobs.Keys) {
	if c.table == nil {
		c.makeTable()
	}
	c.counters.MapOutputRecords += int64(len(keys.Bounds) / 2)
	c.table.Count(keys)
}

// makeTable gives most of the memory to the table, where it saves the sorting of a key and not just a spill.
func (c *collector) makeTable() {
	c.spill()
	c.buffer.Free()
	quarter := c.worker.taskMemory / 4
	c.buffer = sorter.NewBuffer(int(min(quarter, maxRun)))
	var value []byte
	c.table = tally.New(int(min(3*quarter, maxTable)), func(key []byte, count uint64) {
		value = binary.AppendUvarint(value[:0], count)
		c.add(key, value)
	})
}

func (c *collector) add(key, value []byte) {
	if c.buffer.Add(key, value) {
		return
	}
	if c.spill(); !c.buffer.Add(key, value) {
		c.fail(errs.Invalid.New("a record is larger than the limit of %s", humanize.IBytes(sorter.MaxRecord)))
	}
}

func (c *collector) spill() {
	if c.buffer.Len() > 0 {
		c.counters.Spills++
		// A combiner's panic must not unwind into the mapper, which might recover and carry on without the run.
		c.check(guard.Call(c.writeRun))
	}
}

func (c *collector) writeRun() error {
	partitions, err := c.buffer.Drain(c.order)
	if err != nil {
		return err
	}
	for p := range partitions {
		if err := c.writePartition(&partitions[p]); err != nil {
			return err
		}
		if written := c.writer.End(); written.Size > 0 {
			c.output.segments[p] = append(c.output.segments[p], written)
			c.output.digest = segment.Chain(segment.Chain(c.output.digest, task.Digest(p)), written.Digest)
			c.counters.MapOutputBytes += written.Size
		}
	}
	return c.writer.Flush()
}

func (c *collector) writePartition(records *sorter.Records) error {
	if err := context.Cause(c.ctx); err != nil || records.Len() == 0 {
		return err
	}
	if c.job.NewCombiner != nil {
		// A combiner sees only equal keys together, even where the reducer sees wider groups.
		return c.reduce(c.job.NewCombiner, combinerTask{c.attempt, c.writer}, newGroups(records, c.job.Compare, nil))
	}
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		c.writer.Add(key, value)
	}
	return nil
}

// finish writes the last run and hands over the output.
func (c *collector) finish() (*mapOutput, error) {
	if c.table != nil {
		c.table.Drain()
	}
	c.check(c.writeRun())
	c.check(c.output.spool.Seal())
	if err := context.Cause(c.ctx); err != nil {
		return nil, err
	}
	output := c.output
	c.output = nil
	return output, nil
}

func (c *collector) free() {
	c.buffer.Free()
	if c.table != nil {
		c.table.Free()
	}
	if c.output != nil {
		_ = c.output.spool.Remove() // The attempt has failed already, and the next start clears what is left.
	}
}

// combinerTask is a jobs.Task whose records go to the run being written.
type combinerTask struct {
	*attempt
	writer *segment.Writer
}

func (c combinerTask) Emit(key, value []byte) { c.writer.Add(key, value) }
