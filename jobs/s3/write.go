package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/starling/starling/ring/errs"
)

const (
	// minPart is what Amazon's own tools use, so that the same bytes get the same ETag.
	minPart = 8 << 20
	// maxParts is S3's limit.
	maxParts = 10_000
	// doubleEvery makes room for 484 GiB of a file whose size is not known, in parts of up to 128 MiB.
	doubleEvery = 2000
	// abortTimeout bounds the wait of a command that has been interrupted.
	abortTimeout = 10 * time.Second
)

// WriteOptions are all optional.
type WriteOptions struct {
	// Replace lets the file take the place of another.
	Replace bool
	// Size is about how many bytes will be written.
	Size int64
	// Label comes back as Object.Label, and tells this write from others. The default is a random one.
	Label string
}

func (o WriteOptions) condition() *string {
	if o.Replace {
		return nil
	}
	return new("*")
}

func (o WriteOptions) metadata() map[string]string {
	if o.Label == "" {
		return nil
	}
	return map[string]string{labelName: o.Label}
}

// Writer uploads a file, which nobody sees until it is whole. It holds two parts in memory: one that is being filled,
// and one that is being sent. It is for one goroutine, which ends with one of Commit, Suspend and Abort.
type Writer struct {
	ctx     context.Context
	stop    context.CancelFunc
	bucket  *Bucket
	options WriteOptions

	filling, spare []byte
	begun          int // parts
	// upload belongs to the sender while there is one, which then reports on sent.
	upload Upload
	sent   chan error
	err    error
}

// Create sends nothing yet.
func (b *Bucket) Create(ctx context.Context, key string, options WriteOptions) *Writer {
	options.Label = cmp.Or(options.Label, rand.Text())
	w := &Writer{bucket: b, options: options, upload: Upload{Key: key, Label: options.Label}, err: b.checkKey(key)}
	w.ctx, w.stop = context.WithCancel(ctx)
	return w
}

// Put stores what body holds as a file.
func (b *Bucket) Put(ctx context.Context, key string, body io.Reader, options WriteOptions) error {
	w := b.Create(ctx, key, options)
	if _, err := io.Copy(w, body); err != nil {
		w.Abort()
		return err
	}
	return w.Commit()
}

func partSize(fileSize int64, index int) int {
	if fileSize > 0 {
		return int(max(minPart, (fileSize+maxParts-1)/maxParts))
	}
	return minPart << (index / doubleEvery)
}

func (w *Writer) Write(p []byte) (written int, _ error) {
	for written < len(p) && w.err == nil {
		size := partSize(w.options.Size, w.begun)
		if len(w.filling) == size {
			w.send()
			continue
		}
		n := min(len(p)-written, size-len(w.filling))
		if need := len(w.filling) + n; need > cap(w.filling) { // as append would grow it, but never past a part
			w.filling = append(make([]byte, 0, min(4*need, size)), w.filling...)
		}
		w.filling, written = append(w.filling, p[written:written+n]...), written+n
	}
	return written, w.err
}

// wait returns once no part is being sent.
func (w *Writer) wait() error {
	if w.sent != nil {
		w.err, w.sent = cmp.Or(w.err, <-w.sent), nil
	}
	return w.err
}

func (w *Writer) send() {
	if w.wait() == nil && w.begun == maxParts {
		w.err = errs.Invalid.New("%s: the file is too large for the %d parts that S3 allows", w.bucket.uri(w.upload.Key), maxParts)
	}
	if w.err != nil {
		return
	}
	part, sent := w.filling, make(chan error, 1)
	w.filling, w.spare, w.sent, w.begun = w.spare[:0], part, sent, w.begun+1
	go func() { sent <- w.bucket.failure(w.ctx, w.upload.Key, w.sendPart(part)) }()
}

func (w *Writer) sendPart(part []byte) error {
	b, u := w.bucket, &w.upload
	if u.ID == "" {
		// An interruption must not lose the id, without which the upload cannot be aborted.
		ctx, cancel := lingering(w.ctx)
		defer cancel()
		made, err := b.client.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{Bucket: &b.name, Key: &u.Key, Metadata: w.options.metadata()})
		if err != nil {
			return err
		}
		u.ID = aws.ToString(made.UploadId)
	}
	stored, err := b.client.UploadPart(w.ctx, &sdk.UploadPartInput{
		Bucket: &b.name, Key: &u.Key, UploadId: &u.ID, PartNumber: new(int32(len(u.Parts) + 1)), Body: bytes.NewReader(part), ContentMD5: contentMD5(part),
	})
	if err == nil {
		u.Parts = append(u.Parts, aws.ToString(stored.ETag))
	}
	return err
}

// lingering returns a context that ends a while after ctx.
func lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(abortTimeout, cancel) })
	return later, func() { stop(); cancel() }
}

func contentMD5(data []byte) *string {
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

// Suspend sends all that is left, and returns an upload that anyone may complete. After an error there is none.
func (w *Writer) Suspend() (Upload, error) {
	defer w.stop()
	if len(w.filling) > 0 {
		w.send()
	}
	if err := w.wait(); err != nil {
		w.Abort()
		return Upload{}, err
	}
	return w.upload, nil
}

// Commit makes the file appear. Without WriteOptions.Replace it fails with errs.Exists if the key is taken, provided
// that the server knows conditional writes.
func (w *Writer) Commit() error {
	ctx, b := w.ctx, w.bucket
	defer w.stop()
	if w.begun == 0 && w.err == nil {
		return w.unlessStored(b.putWhole(ctx, w.upload.Key, w.filling, w.options))
	}
	w.send()
	err := w.wait()
	if err == nil {
		err = w.unlessStored(b.complete(ctx, w.upload, w.options))
	}
	if err != nil {
		w.Abort()
	}
	return err
}

// unlessStored drops the error of a request that has met its own effect: the SDK repeats one whose answer is lost.
func (w *Writer) unlessStored(err error) error {
	if errors.Is(err, errs.Exists) || errors.Is(err, errs.NotFound) {
		if stored, _ := w.bucket.Completed(w.ctx, w.upload); stored { // otherwise the first error stands
			return nil
		}
	}
	return err
}

// Abort gives the file up, and frees the parts that the server has.
func (w *Writer) Abort() {
	w.stop()
	_ = w.wait() // it is being given up
	ctx, cancel := lingering(w.ctx)
	defer cancel()
	_ = w.bucket.Abort(ctx, w.upload) // a server that cannot be told is left to its own rules
}

func (b *Bucket) putWhole(ctx context.Context, key string, data []byte, options WriteOptions) error {
	_, err := b.client.PutObject(ctx, &sdk.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: bytes.NewReader(data), ContentMD5: contentMD5(data), IfNoneMatch: options.condition(), Metadata: options.metadata(),
	})
	return b.writeFailure(ctx, key, err)
}

func (b *Bucket) writeFailure(ctx context.Context, key string, err error) error {
	if err = b.failure(ctx, key, err); errors.Is(err, errs.Conflict) {
		return errs.Exists.At(b.uri(key))
	}
	return err
}
