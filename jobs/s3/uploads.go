package s3

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/starling/starling/ring/errs"
)

// Upload is a file that the server has and does not show. It can be encoded, and holds no credentials.
type Upload struct {
	Key, Label string
	// ID is empty for an empty file, which needs no upload.
	ID string
	// Parts are ETags.
	Parts []string
}

// Complete makes an upload appear, in place of any file with its key. If it has a label, this may be called again.
func (b *Bucket) Complete(ctx context.Context, u Upload) error {
	options := WriteOptions{Replace: true, Label: u.Label}
	if u.ID == "" {
		return b.putWhole(ctx, u.Key, nil, options)
	}
	err := b.complete(ctx, u, options)
	if !errors.Is(err, errs.NotFound) {
		return err
	}
	if done, err := b.Completed(ctx, u); done || err != nil {
		return err
	}
	return errs.Invalid.New("%s: its upload has been aborted by someone else", b.uri(u.Key))
}

// Completed reports whether the file with an upload's key has its label.
func (b *Bucket) Completed(ctx context.Context, u Upload) (bool, error) {
	file, err := b.Head(ctx, u.Key)
	if errors.Is(err, errs.NotFound) {
		return false, nil
	}
	return err == nil && u.Label != "" && file.Label == u.Label, err
}

func (b *Bucket) complete(ctx context.Context, u Upload, options WriteOptions) error {
	var parts types.CompletedMultipartUpload
	for i, etag := range u.Parts {
		parts.Parts = append(parts.Parts, types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &etag})
	}
	_, err := b.client.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
		Bucket: &b.name, Key: &u.Key, UploadId: &u.ID, MultipartUpload: &parts, IfNoneMatch: options.condition(),
	})
	return b.writeFailure(ctx, u.Key, err)
}

// Abort frees an upload, unless it has been completed or aborted already.
func (b *Bucket) Abort(ctx context.Context, u Upload) error {
	if u.ID == "" {
		return nil
	}
	_, err := b.client.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{Bucket: &b.name, Key: &u.Key, UploadId: &u.ID})
	return ignoreMissing(b.failure(ctx, u.Key, err))
}

func ignoreMissing(err error) error {
	if errors.Is(err, errs.NotFound) {
		return nil
	}
	return err
}

// Uploads lists the unfinished ones whose keys have a prefix, without their labels and parts.
func (b *Bucket) Uploads(ctx context.Context, prefix string) (all []Upload, _ error) {
	// The SDK's pager asks for the same page for ever if the server gives no new markers.
	for request := (sdk.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &prefix}); ; {
		page, err := b.client.ListMultipartUploads(ctx, &request)
		if err != nil {
			return all, ignoreMissing(b.failure(ctx, prefix, err)) // as some servers say that there are none
		}
		for _, u := range page.Uploads {
			all = append(all, Upload{Key: aws.ToString(u.Key), ID: aws.ToString(u.UploadId)})
		}
		if !aws.ToBool(page.IsTruncated) {
			return all, nil
		}
		if aws.ToString(page.NextKeyMarker) == aws.ToString(request.KeyMarker) && aws.ToString(page.NextUploadIdMarker) == aws.ToString(request.UploadIdMarker) {
			return all, b.cutShort(prefix, "ListMultipartUploads")
		}
		request.KeyMarker, request.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}
