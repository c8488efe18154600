package s3_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/jobs/s3/s3test"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func expect(t *testing.T, err error, kind errs.Kind, words string) {
	t.Helper()
	if err == nil || errs.KindOf(err) != kind || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v (%v), want %q (%v)", err, errs.KindOf(err), words, kind)
	}
}

func TestFilesOfEverySizeComeBack(t *testing.T) {
	server := s3test.Start(t)
	bucket := server.Open()
	for _, size := range []int{0, 1, 8 << 20, 8<<20 + 1, 16 << 20} {
		key, data := fmt.Sprint("a b+%?#é/", size), random(size)
		ringtest.Must(t, bucket.Put(t.Context(), key, bytes.NewReader(data), s3.WriteOptions{}))
		file, err := bucket.Stat(t.Context(), key)
		ringtest.Must(t, err)
		for _, span := range [][2]int{{0, size}, {size / 2, 7}, {size, 1}} {
			got, err := io.ReadAll(bucket.Open(t.Context(), file, int64(span[0]), int64(span[1])))
			if err != nil || !bytes.Equal(got, data[span[0]:min(size, span[0]+span[1])]) {
				t.Fatalf("%v of %d bytes: got %d bytes, %v", span, size, len(got), err)
			}
		}
		expect(t, bucket.Put(t.Context(), key, bytes.NewReader(data), s3.WriteOptions{}), errs.Exists, key)
	}
	if n := server.Unfinished(); n > 0 {
		t.Errorf("%d uploads are left", n)
	}
}

func TestAFailedUploadIsAborted(t *testing.T) {
	server := s3test.Start(t)
	bucket, data := server.Open(), random(17<<20)
	broken := errors.New("broken")
	if err := bucket.Put(t.Context(), "a", io.MultiReader(bytes.NewReader(data), iotest.ErrReader(broken)), s3.WriteOptions{}); !errors.Is(err, broken) {
		t.Errorf("a source that fails: %v", err)
	}
	interrupted, interrupt := context.WithCancel(t.Context())
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch part := r.URL.Query().Get("partNumber"); {
		case part == "2" && strings.HasSuffix(r.URL.Path, "/damaged"):
			_, _ = io.Copy(io.Discard, r.Body)
			r.Body = io.NopCloser(bytes.NewReader(make([]byte, r.ContentLength)))
		case r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/interrupted"):
			interrupt()
		}
		next.ServeHTTP(w, r)
	})
	expect(t, bucket.Put(t.Context(), "damaged", bytes.NewReader(data), s3.WriteOptions{}), errs.Corrupt, "BadDigest")
	if err := bucket.Put(interrupted, "interrupted", bytes.NewReader(data), s3.WriteOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted upload: %v", err)
	}
	if files, uploads := len(server.Objects("")), server.Unfinished(); files+uploads > 0 {
		t.Errorf("%d files and %d uploads are left", files, uploads)
	}
}

// halve sends half of each answer and hangs up.
func halve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next((whole.Body.Len() + 1) / 2))
}

func TestADownloadResumesAndNeverMixesVersions(t *testing.T) {
	server := s3test.Start(t)
	bucket, old := server.Open(), strings.Repeat("old.", 100)
	server.Put("a", old)
	file, err := bucket.Stat(t.Context(), "a")
	ringtest.Must(t, err)
	server.Intercept(halve)
	if got, err := io.ReadAll(bucket.Open(t.Context(), file, 0, file.Size)); err != nil || string(got) != old {
		t.Fatalf("got %q, %v", got, err)
	}
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("Range")
		next.ServeHTTP(w, r)
	})
	_, err = io.ReadAll(bucket.Open(t.Context(), file, 1, 5))
	expect(t, err, errs.Invalid, "has sent others")

	for _, ignoresConditions := range []bool{false, true} {
		server.Put("a", old)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if ignoresConditions {
				r.Header.Del("If-Match")
			}
			if !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
				server.Put("a", strings.Repeat("new.", 100))
			}
			halve(w, r, next)
		})
		got, err := io.ReadAll(bucket.Open(t.Context(), file, 0, file.Size))
		if expect(t, err, errs.Invalid, "has been changed"); string(got) != old[:200] {
			t.Errorf("got %q", got)
		}
	}
}

func TestListingsArePaged(t *testing.T) {
	server := s3test.Start(t)
	want := []string{"a", "a.txt"}
	for _, key := range []string{"dir/", "dir/a/deep", "dir/a.txt", "dir.txt", "dir2/a"} {
		server.Put(key, "")
	}
	for i := range 2100 {
		want = append(want, fmt.Sprintf("f%04d", i))
		server.Put("dir/"+want[len(want)-1], "")
	}
	var pages atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		pages.Add(1)
		next.ServeHTTP(w, r)
	})
	var got []string
	for entry, err := range server.Open().List(t.Context(), "dir") {
		ringtest.Must(t, err)
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) || pages.Load() != 3 {
		t.Errorf("%d names in %d pages, from %q", len(got), pages.Load(), got[:3])
	}
	ringtest.Must(t, server.Open().DeleteUnder(t.Context(), "dir", nil))
	if left := slices.Sorted(maps.Keys(server.Objects(""))); !slices.Equal(left, []string{"dir.txt", "dir2/a"}) {
		t.Errorf("deleting has left %q", left)
	}
}

// A server that knows only the first version of the call gives a marker, and no token.
func TestAListingThatCannotBeContinuedIsNotTakenForWhole(t *testing.T) {
	server := s3test.Start(t)
	for i := range 1001 {
		server.Put(fmt.Sprint("dir/", i), "")
	}
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		query := r.URL.Query()
		query.Del("list-type")
		r.URL.RawQuery = query.Encode()
		next.ServeHTTP(w, r)
	})
	expect(t, listingError(t.Context(), server.Open(), "dir"), errs.Invalid, "ListObjectsV2")
	expect(t, server.Open().DeleteUnder(t.Context(), "dir", nil), errs.Invalid, "ListObjectsV2")
}

func TestKeysThatAreNoPathsAreRefused(t *testing.T) {
	server := s3test.Start(t)
	for i, name := range []string{"../x", "./x", "/x", ".."} {
		server.Put(fmt.Sprint(i, "/", name), "")
		expect(t, listingError(t.Context(), server.Open(), fmt.Sprint(i)), errs.Invalid, "cannot be a path")
	}
}

func TestAKeyIsUpTo1024BytesOfUTF8(t *testing.T) {
	bucket, longest := s3test.Start(t).Open(), strings.Repeat("é", 512)
	ringtest.Must(t, bucket.Put(t.Context(), longest, strings.NewReader("x"), s3.WriteOptions{}))
	for _, key := range []string{longest + "x", "\xff"} {
		_, err := bucket.Stat(t.Context(), key)
		for _, err := range []error{err, bucket.Put(t.Context(), key, strings.NewReader("x"), s3.WriteOptions{}), bucket.Mkdir(t.Context(), key)} {
			expect(t, err, errs.Invalid, "up to 1024 bytes of UTF-8")
		}
	}
}

func TestAnETagVouchesOnlyForTheSameBytes(t *testing.T) {
	server := s3test.Start(t)
	// The ETags are from md5sum: of "abc", and of the digests of 8 MiB of zeros and of one zero.
	for etag, data := range map[string][]byte{"900150983cd24fb0d6963f7d28e17f72": []byte("abc"), "a5eb57d36bf73a683183c5a0fb4a37ab-2": make([]byte, 8<<20+1)} {
		for _, want := range []bool{true, false} {
			got, err := server.Open().Vouches(t.Context(), s3.Object{Key: "a", Size: int64(len(data)), ETag: etag}, bytes.NewReader(data))
			if data[len(data)-1]++; got != want || err != nil {
				t.Errorf("%s: got %v, %v", etag, got, err)
			}
		}
	}
}

func TestErrorsSayWhatToDo(t *testing.T) {
	server := s3test.Start(t)
	stat := func(c *s3.Connector, bucket string, properties map[string]string) error {
		opened, err := c.Bucket(t.Context(), bucket, properties)
		if err == nil {
			_, err = opened.Stat(t.Context(), "a")
		}
		return err
	}
	plain := new(s3.Connector)
	expect(t, stat(plain, s3test.Bucket, nil), errs.NotFound, "s3://bucket/a")
	expect(t, stat(plain, "other", nil), errs.Invalid, "no bucket other")
	expect(t, stat(plain, s3test.Bucket, map[string]string{"fs.s3a.encryption.algorithm": "SSE-KMS"}), errs.Invalid, "not supported")
	expect(t, stat(plain, s3test.Bucket, map[string]string{"fs.s3a.endpoint": "ftp://127.0.0.1"}), errs.Invalid, "an endpoint is")
	expect(t, stat(plain, s3test.Bucket, map[string]string{"fs.s3a.aws.credentials.provider": "AnonymousAWSCredentialsProvider"}), errs.Forbidden, "InvalidAccessKeyId")
	closed := httptest.NewServer(nil)
	closed.Close()
	expect(t, stat(plain, s3test.Bucket, map[string]string{"fs.s3a.bucket.bucket.endpoint": closed.URL}), errs.Unavailable, "cannot reach S3")
	expect(t, stat(&s3.Connector{Keys: s3.Keys{"fs.s3a.access.key": "x", "fs.s3a.secret.key": "y"}}, s3test.Bucket, nil), errs.Forbidden, "InvalidAccessKeyId")
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		s3test.Refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
	})
	expect(t, stat(plain, s3test.Bucket, nil), errs.Invalid, "region eu-west-1")
	s3test.Setenv(t, s3test.Variables(server.URL, "", ""))
	expect(t, stat(new(s3.Connector), s3test.Bucket, nil), errs.Forbidden, "no credentials")
}

func TestLocations(t *testing.T) {
	team := s3.Location{Bucket: "data", Key: "team"}
	for uri, want := range map[string]bool{
		"s3://data/team": true, "S3A://data//team/x/": true, "s3://data/teams": false, "s3://data/team/../x": false, "s3://data": false, "s3://other/team": false,
	} {
		if at, err := s3.Parse(uri); err != nil || team.Holds(at) != want {
			t.Errorf("%s is %v, %v", uri, at, err)
		}
	}
	for _, uri := range []string{"s3:///a", "s3://../a", "s3://a?b/c", "s3a://id:hush@data/a", "s3a://id:hush/hush@data/a"} {
		if _, err := s3.Parse(uri); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", uri, err)
		}
	}
}
