package keyfield_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/jobs/hadoop/keyfield"
	"github.com/starling/starling/ring/ringtest"
)

// These run without Java. simulate/hadoop compares random keys with Hadoop's own classes.

func TestHashes(t *testing.T) {
	const reducers = 9973
	first, _, err := keyfield.Parse("-k1,1", "\t")
	ringtest.Must(t, err)
	for key, hashes := range map[string][3]int32{"a": {128, 97, 97}, "hello": {127791473, 99162322, 99162322}, "é": {-1017, -1978, 233}} {
		got := [3]int{
			keyfield.HashPartition([]byte(key), reducers),
			first.Partition([]byte(key+"\tignored"), reducers),
			keyfield.Selection{}.Partition([]byte(key), reducers),
		}
		for i, hash := range hashes {
			if want := int(hash&0x7fffffff) % reducers; got[i] != want {
				t.Errorf("partitioner %d gives %q to %d, want %d", i, key, got[i], want)
			}
		}
	}
}

func TestOrder(t *testing.T) {
	for options, want := range map[string][]string{
		"-n":             {"-20", "-3.5", "0", "0.25", "2", "010", "100000000000000000000"},
		"-r":             {"b", "a\x00", "a", ""},
		"-k2,2nr -k1,1":  {"z,10", "a,9", "b,9", "missing"},
		"-r -k 1,1n -k2": {"1,b", "1,a", "2,c"},
		"-k1.2,1.2":      {"z", "ca", "bb", "ac"},
	} {
		selection, _, err := keyfield.Parse(options, ",")
		ringtest.Must(t, err)
		var sortable [][]byte
		for _, key := range slices.Backward(want) {
			sortable = append(sortable, selection.AppendSortable(nil, []byte(key)))
		}
		slices.SortFunc(sortable, bytes.Compare)
		var got []string
		for _, key := range sortable {
			got = append(got, string(selection.Original(key)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", options, got, want)
		}
	}
}

func TestRangesAreLimited(t *testing.T) {
	_, _, err := keyfield.Parse(strings.Repeat("-k1 ", 32), ",")
	ringtest.Must(t, err)
	if _, _, err := keyfield.Parse(strings.Repeat("-k1 ", 33), ","); err == nil {
		t.Error("33 ranges were taken")
	}
}
