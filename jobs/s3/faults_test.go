package s3_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/jobs/s3/s3test"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

// bounded fails a call that would otherwise hang the test.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func listingError(ctx context.Context, bucket *s3.Bucket, dir string) (last error) {
	for _, last = range bucket.List(ctx, dir) {
		continue
	}
	return last
}

func TestAServerThatFallsSilentIsGivenUp(t *testing.T) {
	server, ctx := s3test.Start(t), bounded(t)
	bucket, err := (&s3.Connector{Stall: 50 * time.Millisecond}).Bucket(ctx, s3test.Bucket, nil)
	ringtest.Must(t, err)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.Method == http.MethodGet {
			w.Header().Set("ETag", `"tag"`)
			w.(http.Flusher).Flush()
		}
		<-ctx.Done()
	})
	const silent = "said nothing for 50ms"
	expect(t, listingError(ctx, bucket, "dir"), errs.Unavailable, silent)
	expect(t, bucket.Delete(ctx, "a"), errs.Unavailable, silent)
	expect(t, bucket.Put(ctx, "a", bytes.NewReader(make([]byte, 8<<20)), s3.WriteOptions{}), errs.Unavailable, silent)
	_, err = io.ReadAll(bucket.Open(ctx, s3.Object{Key: "a", Size: 1, ETag: "tag"}, 0, 1))
	expect(t, err, errs.Unavailable, silent)
}

// The SDK sends a request again when its answer is lost, and the second then meets what the first has made.
func TestAWriteWhoseAnswerIsLostHasSucceeded(t *testing.T) {
	server := s3test.Start(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	for _, size := range []int{1, 8<<20 + 1} {
		var lost atomic.Bool
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			last := r.Method == http.MethodPut != r.URL.Query().Has("uploadId")
			if last && !lost.Swap(true) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
			next.ServeHTTP(w, r)
		})
		key := strings.Repeat("a", 1+size>>20)
		if err := server.Open().Put(t.Context(), key, bytes.NewReader(random(size)), s3.WriteOptions{}); err != nil || !lost.Load() {
			t.Errorf("%d bytes, with the answer lost (%v): %v", size, lost.Load(), err)
		}
	}
}

func TestAListingThatGoesInCirclesFails(t *testing.T) {
	server, ctx := s3test.Start(t), bounded(t)
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, "<Result><IsTruncated>true</IsTruncated><NextContinuationToken>same</NextContinuationToken></Result>")
	})
	_, err := server.Open().Uploads(ctx, "")
	expect(t, err, errs.Invalid, "no way to the rest")
	expect(t, listingError(ctx, server.Open(), "dir"), errs.Invalid, "no way to the rest")
}

func TestBytesInAMarkerAreNotPassedOver(t *testing.T) {
	server := s3test.Start(t)
	server.Put("dir/", "bytes")
	expect(t, listingError(t.Context(), server.Open(), "dir"), errs.Invalid, `"dir/" holds 5 bytes`)
}

func TestAnEmptyAnswerIsNoEmptyDirectory(t *testing.T) {
	server := s3test.Start(t)
	server.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) {})
	expect(t, listingError(t.Context(), server.Open(), "dir"), errs.Unavailable, "no listing")
}
