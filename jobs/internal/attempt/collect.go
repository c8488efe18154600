package attempt

import (
	"context"
	"encoding/binary"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/guard"
	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/internal/sorter"
	"github.com/starling/starling/jobs/internal/tally"
	"github.com/starling/starling/jobs/task"
)

// maxTable is room for tens of millions of keys.
const maxTable = 1 << 30

// collector is the jobs.MapTask of a job that has reducers.
type collector struct {
	*attempt
	order  sorter.Order
	buffer *runBuffer
	table  *tally.Table // made on the first Count
	writer *segment.Writer
}

func newCollector(a *attempt) *collector {
	a.result.Segments = make([][]segment.Segment, a.Setup.Reducers)
	c := &collector{
		attempt: a,
		order:   sorter.Order{Partitions: a.Setup.Reducers, Cuts: a.Setup.Cuts, Partition: a.job.Partition, Compare: a.job.Compare},
		writer:  segment.NewWriter(a.host.MapOutput),
	}
	c.buffer = a.newBuffer(a.host.Memory, c.spill)
	return c
}

func (c *collector) Emit(key, value []byte) {
	c.counters.MapOutputRecords++
	c.buffer.add(key, value)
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
	c.check(guard.Call(c.writeRun))
	c.buffer.Free()
	quarter := c.host.Memory / 4
	c.buffer = c.newBuffer(quarter, c.spill)
	var value []byte
	c.table = tally.New(int(min(3*quarter, maxTable)), func(key []byte, count uint64) {
		value = binary.AppendUvarint(value[:0], count)
		c.buffer.add(key, value)
	})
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
		if err := c.writePartition(p, &partitions[p]); err != nil {
			return err
		}
	}
	return c.writer.Flush()
}

func (c *collector) writePartition(partition int, records *sorter.Records) error {
	if err := context.Cause(c.ctx); err != nil || records.Len() == 0 {
		return err
	}
	if c.job.NewCombiner != nil {
		return c.combine(partition, records)
	}
	c.writeSegment(partition, records)
	return nil
}

func (c *collector) writeSegment(partition int, records *sorter.Records) {
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		c.writer.Add(key, value)
	}
	c.endSegment(partition)
}

func (c *collector) endSegment(partition int) {
	if written := c.writer.End(); written.Size > 0 {
		c.result.Segments[partition] = append(c.result.Segments[partition], written)
		c.result.Digest = segment.Chain(segment.Chain(c.result.Digest, task.Digest(partition)), written.Digest)
		c.counters.MapOutputBytes += written.Size
		c.Alive()
	}
}

// finish writes the last run.
func (c *collector) finish() error {
	if c.table != nil {
		c.table.Drain()
	}
	c.check(c.writeRun())
	return context.Cause(c.ctx)
}

func (c *collector) free() {
	c.buffer.Free()
	if c.table != nil {
		c.table.Free()
	}
}
