package keyfield_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/starling/starling/jobs/hadoop/keyfield"
	"github.com/starling/starling/ring/ringtest"
)

// Under any options a key comes back from its sortable form, and has a reducer.
func FuzzOptions(f *testing.F) {
	f.Add("-k2,2nr -k 1.2,3.1 -r", ",", []byte("a,-01.50,\x00\xff"), uint16(7))
	f.Add("-k3.9,1 -n x", "::", []byte("::::\xed\xa0\x80"), uint16(0))
	f.Fuzz(func(t *testing.T, options, separator string, key []byte, lastReducer uint16) {
		s, _, err := keyfield.Parse(options, separator)
		if err != nil {
			return
		}
		if got := s.Original(s.AppendSortable(nil, key)); !bytes.Equal(got, key) {
			t.Fatalf("the key came back as %q", got)
		}
		if got := s.Partition(key, int(lastReducer)+1); got < 0 || got > int(lastReducer) {
			t.Fatalf("it goes to reducer %d", got)
		}
	})
}

var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// A field orders keys as its text or its number does.
func FuzzOrder(f *testing.F) {
	f.Add("-0.50", "-00.5", true, false)
	f.Add("9", strings.Repeat("1", 300), true, true)
	f.Add("a\x00", "a\x01", false, true)
	f.Fuzz(func(t *testing.T, a, b string, numeric, reverse bool) {
		if a == "" || b == "" || strings.Contains(a+b, ",") || numeric && (!decimal.MatchString(a) || !decimal.MatchString(b)) {
			return
		}
		options, want := "-k2,2", cmp.Compare(a, b)
		if numeric {
			x, _ := new(big.Rat).SetString(a)
			y, _ := new(big.Rat).SetString(b)
			options, want = options+"n", x.Cmp(y)
		}
		if reverse {
			options, want = options+"r", -want
		}
		s, _, err := keyfield.Parse(options, ",")
		ringtest.Must(t, err)
		got := bytes.Compare(s.AppendSortable(nil, fmt.Appendf(nil, "z,%s,y", a)), s.AppendSortable(nil, fmt.Appendf(nil, "a,%s", b)))
		if want != 0 && got != want { // Hadoop breaks a tie of numbers by how they are written
			t.Fatalf("with %s they compare as %d, not %d", options, got, want)
		}
	})
}
