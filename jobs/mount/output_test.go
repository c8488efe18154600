package mount

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/jobs/s3/s3test"
	"github.com/starling/starling/ring/ringtest"
)

// A coordinator's deletion of the old _SUCCESS reaches S3 only when its successor has published everything.
func TestALateDeletionLeavesTheOutputMarkedAsWhole(t *testing.T) {
	server := s3test.Start(t)
	server.Put("out/_SUCCESS", "")
	server.Put("out/old", "old")
	out := output{bucket: server.Open(), dir: "out", job: "job", overwrite: true}
	ringtest.Must(t, out.claim(t.Context()))
	writer := out.bucket.Create(t.Context(), "out/part-0", s3.WriteOptions{Label: "attempt"})
	_, err := writer.Write([]byte("new"))
	ringtest.Must(t, err)
	part, err := writer.Suspend()
	ringtest.Must(t, err)
	m := manifest{Parts: []s3.Upload{part}, Last: []s3.Upload{{Key: "out/_SUCCESS", Label: out.job}}}

	reign, depose := context.WithCancel(t.Context())
	defer depose()
	var delayed atomic.Bool
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "_SUCCESS") && !delayed.Swap(true) {
			if err := out.show(t.Context(), m); err != nil {
				t.Errorf("the successor: %v", err)
			}
			defer depose()
		}
		next.ServeHTTP(w, r)
	})
	_ = out.show(reign, m) // nobody listens to a deposed coordinator
	if got := server.Objects("out/"); !delayed.Load() || !maps.Equal(got, map[string]string{"_SUCCESS": "", "part-0": "new"}) {
		t.Errorf("the output holds %q", got)
	}
}
