package task

// Phase is what a job is doing.
type Phase string

// The phases. A job returns from Reducing to Mapping when map output is lost.
const (
	Mapping    Phase = "map"
	Reducing   Phase = "reduce"
	Publishing Phase = "publish"
	Done       Phase = "done"
)

// Status is a snapshot of a job.
type Status struct {
	Phase   Phase `json:"phase"`
	Maps    Tally `json:"maps"`
	Reduces Tally `json:"reduces"`
	// Counters are summed over the attempts that won.
	Counters Counters `json:"counters"`
}

// Tally is the state of a job's maps, or of its reduces.
type Tally struct {
	Total int `json:"total"`
	Done  int `json:"done"`
	// Attempts counts those started. Of an earlier coordinator's, it counts those up to each recorded winner.
	Attempts int `json:"attempts"`
	// Bytes is the input of these tasks. For reduces it grows as maps finish.
	Bytes     int64 `json:"bytes"`
	BytesDone int64 `json:"bytes_done"`
}

// Counters measure the work of an attempt or of a job.
type Counters struct {
	InputBytes       int64 `json:"input_bytes"`       // as stored, so before decompression
	LocalInputBytes  int64 `json:"local_input_bytes"` // those read from a copy on the same peer
	InputRecords     int64 `json:"input_records"`     // lines
	MapOutputRecords int64 `json:"map_output_records"`
	MapOutputBytes   int64 `json:"map_output_bytes"` // after combining
	Spills           int64 `json:"spills"`           // sorted runs written early because memory was full
	ShuffleBytes     int64 `json:"shuffle_bytes"`    // map output that reduces read
	ExtraMerges      int64 `json:"extra_merges"`     // merges made because a reduce had too many runs for one
	OutputRecords    int64 `json:"output_records"`
	OutputBytes      int64 `json:"output_bytes"`
	// ShortCopies is the fewest copies of any part that was stored with too few, or zero.
	ShortCopies int `json:"-" cbor:"ShortCopies"`
	// User holds the job's own counters.
	User map[string]int64 `json:"user,omitempty"`
}

// Add adds other to c.
func (c *Counters) Add(other Counters) {
	c.InputBytes += other.InputBytes
	c.LocalInputBytes += other.LocalInputBytes
	c.InputRecords += other.InputRecords
	c.MapOutputRecords += other.MapOutputRecords
	c.MapOutputBytes += other.MapOutputBytes
	c.Spills += other.Spills
	c.ShuffleBytes += other.ShuffleBytes
	c.ExtraMerges += other.ExtraMerges
	c.OutputRecords += other.OutputRecords
	c.OutputBytes += other.OutputBytes
	if c.ShortCopies == 0 || other.ShortCopies != 0 && other.ShortCopies < c.ShortCopies {
		c.ShortCopies = other.ShortCopies
	}
	for name, value := range other.User {
		if c.User == nil {
			c.User = map[string]int64{}
		}
		c.User[name] += value
	}
}
