package peer

import (
	"path"
	"slices"
	"strings"

	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/transport"
)

func (p *Peer) serveJobs() {
	serveAction(p, api.Submit, func(s session, r api.SubmitRequest) error {
		if !s.MayRunJobs {
			return errs.Forbidden.New("permission denied: the token of %s has no right to run jobs", s.Name)
		}
		if strings.HasPrefix(path.Clean(r.Spec.Output), s.Home()+"/") {
			if err := s.tree.MakeHome(s.ctx); err != nil {
				return err
			}
		}
		return p.Runner.Submit(s.ctx, s.User, r.ID, r.Spec)
	})
	serveCall(p, api.JobStatus, func(s session, r api.JobRequest) (cluster.Job, error) {
		job, err := p.Runner.Status(s.ctx, r.ID, r.Wait)
		if err == nil && s.cannotSee(job) {
			return cluster.Job{}, errs.Forbidden.New("permission denied: job %s is another user's", r.ID)
		}
		return job, err
	})
	serveCall(p, api.JobList, func(s session, _ transport.None) ([]cluster.Job, error) {
		all, err := p.Runner.List(s.ctx)
		return slices.DeleteFunc(all, s.cannotSee), err
	})
}

func (s session) cannotSee(job cluster.Job) bool { return !s.Super && job.User != s.Name }
