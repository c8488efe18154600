package attempt

import "github.com/starling/starling/jobs/internal/sorter"

// combinerTask is a jobs.Task whose records go to the run being written.
//
// A combiner may emit in any order, as a script that prints a hash table does. What would put the run out of order is
// sorted into runs of its own, or the reducer would meet one key in several groups.
type combinerTask struct {
	*attempt
	collector *collector
	partition int
	compare   func(a, b []byte) int
	last      []byte // the key last written, if begun is set
	begun     bool
	strays    *runBuffer // made for the first
}

func (c *collector) combine(partition int, records *sorter.Records) error {
	to := &combinerTask{attempt: c.attempt, collector: c, partition: partition, compare: sorter.OrBytes(c.job.Compare)}
	defer func() {
		if to.strays != nil {
			to.strays.Free()
		}
	}()
	// A combiner sees only equal keys together, even where the reducer sees wider groups.
	if err := c.reduce(c.job.NewCombiner, to, newGroups(records, c.job.Compare, nil)); err != nil {
		return err
	}
	to.endRuns()
	return nil
}

func (c *combinerTask) Emit(key, value []byte) {
	if !c.begun || c.compare(c.last, key) <= 0 {
		c.last, c.begun = append(c.last[:0], key...), true
		c.collector.writer.Add(key, value)
		return
	}
	if c.strays == nil {
		c.strays = c.newBuffer(c.host.Memory/4, c.endRuns)
	}
	c.strays.add(key, value)
}

func (c *combinerTask) endRuns() {
	c.collector.endSegment(c.partition)
	if c.begun = false; c.strays != nil {
		sorted, _ := c.strays.Drain(sorter.Order{Partitions: 1, Compare: c.job.Compare}) // only a Partition can fail it
		c.collector.writeSegment(c.partition, &sorted[0])
	}
}
