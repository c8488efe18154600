package peer

import (
	"context"
	"io"
	"sync"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// listPage is how many entries go in one message of a listing.
const listPage = 1024

// A buffer takes whole frames, which are then read in place.
var buffers = sync.Pool{New: func() any { return new([4 * block.FrameSize]byte) }}

func relay(w io.Writer, r io.Reader) error {
	buffer := buffers.Get().(*[4 * block.FrameSize]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(w, r, buffer[:])
	return err
}

func (p *Peer) serveFiles() {
	t, tree := p.Node.Transport, p.Store.Files
	api.Stat.Handle(t, tree.Stat)
	api.List.Handle(t, p.list)
	api.Mkdir.Handle(t, func(ctx context.Context, r api.MkdirRequest) (none transport.None, err error) {
		return none, tree.Mkdir(ctx, r.Path, r.Parents)
	})
	api.Rename.Handle(t, func(ctx context.Context, r api.RenameRequest) (none transport.None, err error) {
		return none, tree.Rename(ctx, r.From, r.To)
	})
	api.Remove.Handle(t, func(ctx context.Context, r api.RemoveRequest) (none transport.None, err error) {
		return none, tree.Remove(ctx, r.Path, r.Recursive)
	})
	api.Read.Handle(t, p.read)
	api.Create.Handle(t, p.create)
	api.CreateBatch.Handle(t, p.createBatch)
}

func (p *Peer) list(ctx context.Context, dir string, w io.Writer) error {
	var page []files.Info
	for info, err := range p.Store.Files.List(ctx, dir) {
		if page = append(page, info); err == nil && len(page) == listPage {
			err, page = wire.Write(w, page), nil
		}
		if err != nil {
			return err
		}
	}
	return wire.Write(w, page)
}

func (p *Peer) read(ctx context.Context, r api.ReadRequest, w io.Writer) error {
	if r.Offset < 0 || r.Length < 0 {
		return errs.Invalid.New("cannot read %d bytes at offset %d", r.Length, r.Offset)
	}
	for _, extent := range r.Content {
		if err := extent.Layout.Validate(); err != nil {
			return err
		}
	}
	content := p.Store.Files.Open(ctx, r.Content, r.Offset, r.Length)
	defer content.Close()
	return relay(w, content)
}

func (p *Peer) create(ctx context.Context, r api.CreateRequest, body io.Reader) (copies.Shortfall, error) {
	file, err := p.Store.Files.Create(ctx, r.Path, r.Options)
	if err != nil {
		return copies.Shortfall{}, err
	}
	defer file.Close()
	if err := relay(file, body); err != nil {
		return copies.Shortfall{}, err
	}
	return file.Commit()
}

func (p *Peer) createBatch(ctx context.Context, r api.BatchRequest, rest io.Reader) (reply api.BatchReply, err error) {
	if err := relay(io.Discard, rest); err != nil {
		return reply, err
	}
	refusals, shortfall, err := p.Store.Files.CreateBatch(ctx, r.Dir, r.Files, r.Options)
	for _, refusal := range refusals {
		reply.Refusals = append(reply.Refusals, errs.ToWire(refusal))
	}
	reply.Shortfall = shortfall
	return reply, err
}

func (p *Peer) serveJobs() {
	t := p.Node.Transport
	api.Submit.Handle(t, func(ctx context.Context, r api.SubmitRequest) (none transport.None, err error) {
		return none, p.Runner.Submit(ctx, r.ID, r.Spec)
	})
	api.JobStatus.Handle(t, func(ctx context.Context, r api.JobRequest) (cluster.Job, error) {
		return p.Runner.Status(ctx, r.ID, r.Wait)
	})
	api.JobList.Handle(t, func(ctx context.Context, _ transport.None) ([]cluster.Job, error) { return p.Runner.List(ctx) })
}
