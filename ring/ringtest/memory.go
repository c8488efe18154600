package ringtest

import (
	"runtime/metrics"
	"testing"
)

// AllocatesAtMost fails if the process allocates more than so many bytes during the work, freed or not. The runtime
// counts small objects late, so the bound needs a MiB to spare.
func AllocatesAtMost(t testing.TB, most int, work func()) {
	t.Helper()
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	work()
	if took := allocated() - before; took > uint64(most) {
		t.Fatalf("it allocated %d bytes, and may take %d", took, most)
	}
}
