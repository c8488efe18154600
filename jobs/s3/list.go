package s3

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/starling/starling/ring/errs"
)

// Object is one version of a file, or a directory.
type Object struct {
	Key      string
	IsDir    bool
	Size     int64
	ETag     string
	Modified time.Time `cbor:"-"`
	// Label is what its writer gave it. A listing leaves it out.
	Label string `cbor:"-"`
}

// labelName is that of a label among an object's metadata.
const labelName = "starling-label"

// Name is the last element of the key.
func (o Object) Name() string { return path.Base("/" + o.Key) }

// Head describes a file, and does not look for a directory.
func (b *Bucket) Head(ctx context.Context, key string) (Object, error) {
	if err := b.checkKey(key); err != nil {
		return Object{}, err
	}
	head, err := b.client.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return Object{}, b.failure(ctx, key, err)
	}
	return Object{
		Key: key, Size: aws.ToInt64(head.ContentLength), ETag: bare(head.ETag), Modified: aws.ToTime(head.LastModified), Label: head.Metadata[labelName],
	}, nil
}

// bare drops an ETag's quotes, which some servers leave out of some answers.
func bare(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// Stat describes the file with a key, or failing that the directory.
func (b *Bucket) Stat(ctx context.Context, key string) (Object, error) {
	refusal := b.checkKey(key)
	if refusal != nil {
		return Object{}, refusal
	}
	if key != "" {
		// A policy may let a user list "dir/" and not ask for "dir". And only a listing's error comes with a reason.
		file, err := b.Head(ctx, key)
		if refusal = err; err == nil || errors.Is(err, errs.Unavailable) {
			return file, err
		}
	}
	for page, err := range b.pages(ctx, key, sdk.ListObjectsV2Input{MaxKeys: new(int32(1)), Delimiter: new("/")}) {
		if err != nil || len(page) > 0 {
			return Object{Key: key, IsDir: true}, err
		}
	}
	return Object{IsDir: true}, refusal
}

// pages yields what is under a directory with the keys as stored, so that those of directories end in a slash.
func (b *Bucket) pages(ctx context.Context, dir string, request sdk.ListObjectsV2Input) iter.Seq2[[]Object, error] {
	// XML cannot hold every character that a key can.
	request.Bucket, request.Prefix, request.EncodingType = &b.name, new(under(dir)), types.EncodingTypeUrl
	return func(yield func([]Object, error) bool) {
		pager := sdk.NewListObjectsV2Paginator(b.client, &request, func(o *sdk.ListObjectsV2PaginatorOptions) { o.StopOnDuplicateToken = true })
		for pager.HasMorePages() {
			listed, err := pager.NextPage(ctx)
			if err != nil {
				yield(nil, b.failure(ctx, dir, err))
				return
			}
			if page, err := objectsOf(listed, under(dir)); !yield(page, err) || err != nil {
				return
			}
			if aws.ToBool(listed.IsTruncated) && !pager.HasMorePages() { // which the SDK takes for the end
				yield(nil, b.cutShort(dir, "ListObjectsV2"))
				return
			}
		}
	}
}

func (b *Bucket) cutShort(prefix, call string) error {
	return errs.Invalid.New("%s: the server has listed only a part, and no way to the rest; it must support %s", b.uri(prefix), call)
}

func objectsOf(listed *sdk.ListObjectsV2Output, prefix string) (page []Object, err error) {
	if listed.Name == nil && listed.IsTruncated == nil { // the SDK takes an empty answer, or any XML, for an empty listing
		return nil, errs.Unavailable.New("the answer of S3 is no listing; check the endpoint")
	}
	for _, o := range listed.Contents {
		page = append(page, Object{Key: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), ETag: bare(o.ETag), Modified: aws.ToTime(o.LastModified)})
	}
	for _, common := range listed.CommonPrefixes {
		page = append(page, Object{Key: aws.ToString(common.Prefix)})
	}
	for i := range page {
		o := &page[i]
		if listed.EncodingType == types.EncodingTypeUrl {
			o.Key, err = url.QueryUnescape(o.Key)
		}
		if o.IsDir = strings.HasSuffix(o.Key, "/"); err != nil || !strings.HasPrefix(o.Key, prefix) {
			return nil, errs.Invalid.New("S3 has listed %.100q among the keys that start with %q", o.Key, prefix)
		}
	}
	return page, nil
}

// List yields a directory's entries, a page at a time. They are in the order of their names, except that where a page
// ends, the directory "a" may come after "a.txt". An error is the last thing that it yields.
func (b *Bucket) List(ctx context.Context, dir string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		lastDir := "" // some servers list a directory's marker as well as its prefix
		for page, err := range b.pages(ctx, dir, sdk.ListObjectsV2Input{Delimiter: new("/")}) {
			if i := slices.IndexFunc(page, func(o Object) bool { return o.Key == under(dir) }); i >= 0 && page[i].Size > 0 {
				err = errs.Invalid.New("%s: the key %q holds %d bytes, and cannot be the path of a file", b.uri(dir), under(dir), page[i].Size)
			}
			page = slices.DeleteFunc(page, func(o Object) bool { return o.Key == under(dir) })
			for i, o := range page {
				page[i].Key = strings.TrimSuffix(o.Key, "/")
				// Passing over it would lose data unnoticed, and following it would lead to another place.
				if name := page[i].Key[len(under(dir)):]; name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
					err = errs.Invalid.New("%s holds the key %q, which cannot be a path", b.uri(dir), o.Key)
				}
			}
			if err != nil {
				yield(Object{}, err)
				return
			}
			slices.SortStableFunc(page, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
			for _, o := range page {
				if (!o.IsDir || o.Key != lastDir) && !yield(o, nil) {
					return
				}
				if o.IsDir {
					lastDir = o.Key
				}
			}
		}
	}
}

// Walk yields every object under a directory, a page at a time. The keys are as stored, so a marker's ends in a slash.
func (b *Bucket) Walk(ctx context.Context, dir string) iter.Seq2[[]Object, error] {
	return b.pages(ctx, dir, sdk.ListObjectsV2Input{})
}
