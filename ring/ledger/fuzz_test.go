package ledger

import (
	"bytes"
	"cmp"
	"maps"
	"testing"

	"github.com/starling/starling/ring/wire"
)

// A shard that is given a command twice, as after a lost answer, changes no value the second time. Every replica
// applies the same bytes, so a panic here would stop them all.
func FuzzCommand(f *testing.F) {
	for op := range opForget + 1 {
		f.Add(wire.Encode(command{Op: op, Ticket: numbered(2), Txn: putting("new"), Home: &ticket{}, Others: []ticket{numbered(3)}}))
		f.Add(wire.Encode(command{Op: op, Ticket: numbered(1), Txn: requiring(Present)}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newShard(t)
		var held Txn
		held.Put(theKey.Partition.Key("locked"), []byte("held"))
		s.want(committed, opCommit, numbered(0), putting("old"))
		s.want(prepared, opPrepare, numbered(1), held)
		before := maps.Clone(s.pairs)
		first, err := apply(s, s.index+1, data)
		if err != nil {
			if !maps.EqualFunc(s.pairs, before, bytes.Equal) {
				t.Fatalf("a command that failed with %v changed the shard", err)
			}
			return
		}
		once := maps.Clone(s.pairs)
		second, err := apply(s, s.index+2, data)
		must(t, err)
		for key, value := range s.pairs {
			if key[0] == prefixValue && !bytes.Equal(value, once[key]) {
				t.Fatalf("%q was %q, and is now %q; the results were %x and %x", key, once[key], value, first, second)
			}
		}
	})
}

// A scan relies on keys that are stored in the order of their names, and within their own partition.
func FuzzStoredRecord(f *testing.F) {
	f.Add(uint64(1), "a", uint64(256), "", []byte("value"), uint64(7))
	f.Fuzz(func(t *testing.T, id uint64, name string, otherID uint64, otherName string, value []byte, version uint64) {
		a, b := Partition{Table: TableJobs, ID: id}.Key(name), Partition{Table: TableJobs, ID: otherID}.Key(otherName)
		if got, want := bytes.Compare(a.stored(), b.stored()), cmp.Or(cmp.Compare(id, otherID), cmp.Compare(name, otherName)); got != want {
			t.Fatalf("the stored keys compare as %d, not %d", got, want)
		}
		if bytes.HasPrefix(b.stored(), a.Partition.stored()) != (id == otherID) {
			t.Fatal("a key lies in the wrong partition")
		}
		if got := loadedEntry(name, storedValue(Version(version), value)); got.Version != Version(version) || !bytes.Equal(got.Value, value) {
			t.Fatalf("it came back as %+v", got)
		}
	})
}
