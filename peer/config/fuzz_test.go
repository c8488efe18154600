package config

import (
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/docker/go-units"
	"go.yaml.in/yaml/v3"

	"github.com/starling/starling/ring/ringtest"
)

// A file that is accepted has had every key taken, and means the same when it is written out plainly.
func FuzzFile(f *testing.F) {
	f.Add("memory: 2 GiB\naddr: [a, 'b:1']\nBlock-Size: 1m # c\nzone: &z 1.10\ndata: *z\n")
	f.Add("---\nqueues:\n- a=1\n- b=2\ns3_read: ann=s3://bucket/dir\nhttp: '[::1]:1'\ntrash: ~\n...\n")
	f.Fuzz(func(t *testing.T, text string) {
		values, err := parseFile([]byte(text))
		if err != nil {
			return
		}
		keys := 0
		for decoder, more := yaml.NewDecoder(strings.NewReader(text)), true; more; {
			var document map[string]yaml.Node
			more = decoder.Decode(&document) == nil
			keys += len(document)
		}
		if keys > len(values) {
			t.Fatalf("%d keys gave only %q", keys, values)
		}
		var plain []byte
		for key, value := range values {
			plain = fmt.Appendf(plain, "%s: %+q\n", key, value)
		}
		if again, err := parseFile(plain); err != nil || !maps.Equal(again, values) {
			t.Fatalf("%q came back as %q, %v", values, again, err)
		}
	})
}

func FuzzSize(f *testing.F) {
	for _, text := range []string{"2g", "1.5 GiB", "010", "9223372036854775807", "7.99e"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := ParseSize(text, 0)
		if err != nil {
			return
		}
		if again, err := ParseSize(fmt.Sprint(size), 0); err != nil || again != size {
			t.Fatalf("%d came back as %d, %v", size, again, err)
		}
		rough, err := units.RAMInBytes(text) // it counts in floating point
		if err == nil && size < 1<<62 && math.Abs(float64(rough-size)) > 1+float64(size)/1e15 {
			t.Fatalf("got %d, and the library %d", size, rough)
		}
	})
}

func FuzzAddresses(f *testing.F) {
	f.Add("one, two:7000,::1,[::1]:80,:1")
	f.Fuzz(func(t *testing.T, text string) {
		addresses, err := ParseAddresses(text)
		if err != nil {
			return
		}
		var list []string
		for _, address := range addresses {
			list = append(list, string(address))
			_, _, err := net.SplitHostPort(string(address))
			ringtest.Must(t, err)
		}
		if again, err := ParseAddresses(strings.Join(list, ",")); err != nil || !slices.Equal(again, addresses) {
			t.Fatalf("%q came back as %q, %v", addresses, again, err)
		}
	})
}
