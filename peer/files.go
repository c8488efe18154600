package peer

import (
	"io"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// listPage is how many entries go in one message of a listing.
const listPage = 1024

func (p *Peer) serveFiles() {
	serveCall(p, api.Stat, func(s session, path string) (files.Info, error) {
		info, err := s.tree.Stat(s.ctx, path)
		return s.granted(info), err
	})
	serveCall(p, api.Summarize, func(s session, path string) (files.Summary, error) { return s.tree.Summarize(s.ctx, path) })
	serveAction(p, api.Access, func(s session, r api.AccessRequest) error { return s.tree.Access(s.ctx, r.Path, r.Access) })
	serveDownload(p, api.List, session.list)
	serveDownload(p, api.Read, session.read)

	serveUpload(p, api.Create, session.create)
	serveUpload(p, api.CreateBatch, session.createBatch)
	serveAction(p, api.Truncate, func(s session, r api.TruncateRequest) error { return s.tree.Truncate(s.ctx, r.Path, r.Size) })
	serveAction(p, api.Concat, func(s session, r api.ConcatRequest) error { return s.tree.Concat(s.ctx, r.Target, r.Sources) })

	serveAction(p, api.Mkdir, func(s session, r api.MkdirRequest) error { return s.tree.Mkdir(s.ctx, r.Path, r.Parents) })
	serveAction(p, api.MakeHome, func(s session, _ transport.None) error { return s.tree.MakeHome(s.ctx) })
	serveAction(p, api.Rename, func(s session, r api.RenameRequest) error {
		if r.Replace {
			return s.tree.Replace(s.ctx, r.From, r.To)
		}
		return s.tree.Rename(s.ctx, r.From, r.To)
	})
	serveAction(p, api.Remove, func(s session, r api.RemoveRequest) error { return s.tree.Remove(s.ctx, r.Path, r.Recursive) })
	serveAction(p, api.RemoveEmpty, func(s session, path string) error { return s.tree.RemoveEmpty(s.ctx, path) })
	serveCall(p, api.Trash, func(s session, r api.RemoveRequest) (string, error) {
		return p.trash.Put(s.ctx, s.User, r.Path, r.Recursive)
	})
	serveAction(p, api.Expunge, func(s session, immediate bool) error { return p.trash.Expunge(s.ctx, s.User, immediate) })

	serveAction(p, api.SetAttributes, func(s session, r api.AttributesRequest) error {
		return s.tree.SetAttributes(s.ctx, r.Path, r.Attributes)
	})
	serveAction(p, api.SetReplication, func(s session, r api.ReplicationRequest) error {
		return s.tree.SetReplication(s.ctx, r.Path, r.Replication)
	})
	serveAction(p, api.SetQuota, func(s session, r api.QuotaRequest) error { return s.tree.SetQuota(s.ctx, r.Path, r.Change) })
}

func (s session) granted(info files.Info) files.Info {
	if !s.Super && !info.Unreadable && len(info.Content) > 0 {
		info.Grant = s.peer.tokens.Grant(s.User, info.Content)
	}
	return info
}

func (s session) list(dir string, w io.Writer) error {
	var page []files.Info
	for info, err := range s.tree.List(s.ctx, dir) {
		if page = append(page, s.granted(info)); err == nil && len(page) == listPage {
			err, page = wire.Write(w, page), nil
		}
		if err != nil {
			return err
		}
	}
	return wire.Write(w, page)
}

func (s session) read(r api.ReadRequest, w io.Writer) error {
	if err := s.peer.tokens.CheckGrant(s.User, r.Content, r.Grant); err != nil {
		return err
	}
	if r.Offset < 0 || r.Length < 0 {
		return errs.Invalid.New("cannot read %d bytes at offset %d", r.Length, r.Offset)
	}
	for _, extent := range r.Content {
		if err := extent.Layout.Validate(); err != nil {
			return err
		}
	}
	content := s.tree.Open(s.ctx, r.Content, r.Offset, r.Length)
	defer content.Close()
	return copies.Relay(w, content)
}

// confirm checks the caller again, since an upload may outlast the token that it began with.
func (s session) confirm() error {
	_, err := s.peer.identify(s.ctx)
	return err
}

func (s session) create(r api.CreateRequest, body io.Reader) (copies.Shortfall, error) {
	file, err := s.tree.Create(s.ctx, r.Path, r.Options)
	if err != nil {
		return copies.Shortfall{}, err
	}
	return file.Receive(body, s.confirm)
}

func (s session) createBatch(r api.BatchRequest, rest io.Reader) (reply api.BatchReply, err error) {
	if _, err = io.Copy(io.Discard, rest); err == nil {
		err = s.confirm()
	}
	if err != nil {
		return reply, err
	}
	refusals, shortfall, err := s.tree.CreateBatch(s.ctx, r.Dir, r.Files, r.Options)
	for _, refusal := range refusals {
		reply.Refusals = append(reply.Refusals, errs.ToWire(refusal))
	}
	reply.Shortfall = shortfall
	return reply, err
}
