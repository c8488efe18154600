package s3_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/jobs/storage"
)

// Grants rest on this: no spelling of a URI leads out of the place that it seems to be in.
func FuzzLocation(f *testing.F) {
	f.Add("s3a://bucket/a//b/../c/", "s3://bucket/a")
	f.Add("S3://bucket/ab", "s3://bucket/a")
	f.Fuzz(func(t *testing.T, uri, granted string) {
		l, err := s3.Parse(uri)
		if err != nil {
			return
		}
		for _, spelling := range []string{l.String(), storage.Clean(uri)} {
			if again, err := s3.Parse(spelling); err != nil || again != l {
				t.Fatalf("%+v came back from %q as %+v, %v", l, spelling, again, err)
			}
		}
		names := func(l s3.Location) []string { return strings.Split(strings.TrimSuffix(l.Bucket+"/"+l.Key, "/"), "/") }
		if grant, err := s3.Parse(granted); err == nil {
			inner, outer := names(l), names(grant)
			if want := slices.Equal(inner[:min(len(inner), len(outer))], outer); grant.Holds(l) != want || slices.Contains(inner, "..") {
				t.Fatalf("%+v holds %+v: %t", grant, l, !want)
			}
		}
	})
}

func FuzzEndpoint(f *testing.F) {
	f.Add("HTTP://localhost:9000/a b//")
	f.Fuzz(func(t *testing.T, text string) {
		endpoint, err := s3.ParseEndpoint(text)
		if err != nil {
			return
		}
		if again, err := s3.ParseEndpoint(string(endpoint)); err != nil || again != endpoint {
			t.Fatalf("%q came back as %q, %v", endpoint, again, err)
		}
	})
}
