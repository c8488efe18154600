package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/starling/starling/ring/errs"
)

// maxBreaks is how often in a row a download may break off with no byte gained.
const maxBreaks = 3

// Open reads up to length bytes of one version of a file. If that is replaced or deleted, the reader gives either its
// bytes or an error. A download that breaks off goes on from where it was.
func (b *Bucket) Open(ctx context.Context, file Object, offset, length int64) io.ReadCloser {
	offset = min(offset, file.Size)
	return &reader{ctx: ctx, bucket: b, file: file, position: offset, end: offset + min(length, file.Size-offset)}
}

type reader struct {
	ctx           context.Context
	bucket        *Bucket
	file          Object
	position, end int64

	body io.ReadCloser // or nil
}

func (r *reader) Read(p []byte) (int, error) {
	if r.position >= r.end {
		return 0, io.EOF
	}
	for breaks := 1; ; breaks++ {
		if r.body == nil {
			if err := r.request(); err != nil {
				return 0, err
			}
		}
		n, err := r.body.Read(p[:min(int64(len(p)), r.end-r.position)])
		if r.position += int64(n); err != nil {
			_ = r.Close()
		}
		switch {
		case n > 0 || err == nil:
			return n, nil
		case breaks == maxBreaks:
			return 0, errs.Unavailable.New("%s: the download keeps breaking off: %s", r.bucket.uri(r.file.Key), err.Error())
		}
	}
}

func (r *reader) request() error {
	b, key, span := r.bucket, r.file.Key, fmt.Sprintf("%d-%d", r.position, r.end-1)
	got, err := b.client.GetObject(r.ctx, &sdk.GetObjectInput{Bucket: &b.name, Key: &key, Range: new("bytes=" + span), IfMatch: quoted(r.file.ETag)})
	if err != nil {
		if failure := b.failure(r.ctx, key, err); !gone(failure) && codeOf(err) != "InvalidRange" {
			return failure
		}
		return b.changed(key)
	}
	r.body = got.Body
	// A server may ignore the condition, or the range.
	whole := got.ContentRange == nil && r.position == 0
	if bare(got.ETag) != r.file.ETag {
		err = b.changed(key)
	} else if !whole && !strings.HasPrefix(aws.ToString(got.ContentRange), "bytes "+span+"/") {
		err = errs.Invalid.New("%s: S3 was asked for the bytes %s, and has sent others", b.uri(key), span)
	}
	if err != nil {
		_ = r.Close()
	}
	return err
}

func quoted(etag string) *string { return new(`"` + etag + `"`) }

// gone reports whether a request for one version of a file has found another, or none.
func gone(err error) bool { return errors.Is(err, errs.Conflict) || errors.Is(err, errs.NotFound) }

func (b *Bucket) changed(key string) error {
	return errs.Invalid.New("%s has been changed or deleted since it was listed", b.uri(key))
}

func (r *reader) Close() error {
	if r.body != nil {
		_ = r.body.Close() // Nothing is lost when a download fails to close.
		r.body = nil
	}
	return nil
}
