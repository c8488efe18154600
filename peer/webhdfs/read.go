package webhdfs

import (
	"encoding/hex"
	"strconv"

	"github.com/starling/starling/blockstore/checksum"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

// readable returns the file at the path, if the parameters are sound and the caller may read it. Both hops ask, since
// fsspec would take the second one's error for the file's bytes.
func (r *request) readable() (files.Info, error) {
	if r.bad != nil {
		return files.Info{}, r.bad
	}
	return r.tree.StatReadable(r.ctx, r.path)
}

// A file whose blocks cannot be found does exist.
var readFailures = classes{errs.NotFound: ioFailure}

func (r *request) open() error {
	offset, length := r.span()
	info, err := r.readable()
	size := info.Content.Size()
	switch {
	case err != nil:
		return err
	case offset > 0 && offset >= size:
		return ioFailure.new("Offset=%d out of the range [0, %d); OPEN, path=%s", offset, size, r.path)
	case !r.redirected():
		return r.redirect()
	}
	length = min(length, size-offset)
	content := r.tree.Open(r.ctx, info.Content, offset, length)
	defer content.Close()
	r.w.Header().Set("Content-Type", "application/octet-stream")
	r.w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	return readFailures.recast(copies.Relay(r.w, content))
}

type fileChecksum struct {
	Algorithm string `json:"algorithm"`
	Bytes     string `json:"bytes"`
	Length    int    `json:"length"`
}

// checksumBuffer is the size of the buffer that HDFS prints whole, of which a checksum fills the start.
const checksumBuffer = 32

func (r *request) checksum() error {
	info, err := r.readable()
	if err != nil {
		return err
	}
	if !r.redirected() {
		return r.redirect()
	}
	content := r.tree.Open(r.ctx, info.Content, 0, info.Content.Size())
	defer content.Close()
	sum, err := checksum.MD5(content, info.Layout.BlockSize)
	var padded [checksumBuffer]byte
	copy(padded[:], sum.Bytes)
	return reply(r, "FileChecksum", fileChecksum{sum.Algorithm, hex.EncodeToString(padded[:]), len(sum.Bytes)}, readFailures.recast(err))
}
