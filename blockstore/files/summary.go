package files

import (
	"context"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"
)

// scansAtOnce hides the time that each directory's first page takes to come.
const scansAtOnce = 16

// traverse visits every entry under an inode, one at a time but in no order, each before those under it.
func (f *Files) traverse(ctx context.Context, name string, top inode, visit func(dirName string, dir inode, entry slot) error) error {
	if top.Dir == 0 {
		return nil
	}
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(scansAtOnce)
	var turn sync.Mutex
	var scan func(string, inode) error
	scan = func(name string, dir inode) error {
		for page, err := range f.pages(ctx, dir.Dir) {
			turn.Lock()
			for i := 0; i < len(page) && err == nil; i++ {
				err = visit(name, dir, page[i])
			}
			turn.Unlock()
			for i := 0; i < len(page) && err == nil; i++ {
				if entry := page[i]; entry.Dir != 0 {
					// With no room, this goroutine does the work: waiting for room could deadlock.
					if below := func() error { return scan(path.Join(name, entry.name), entry.inode) }; !scans.TryGo(below) {
						err = below()
					}
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	scans.Go(func() error { return scan(name, top) })
	return scans.Wait()
}

// Walk visits what is at and under a path, each directory before its entries, in order of names. It follows
// directories and not paths, so it also reaches what a rename has put beyond MaxPath. The time of a directory may be
// that of its making.
func (f *Files) Walk(ctx context.Context, name string, visit func(string, Info) error) error {
	t, err := f.find(ctx, name)
	if err != nil {
		return err
	}
	return f.walkFrom(ctx, t.path, t.last().inode, visit)
}

func (f *Files) walkFrom(ctx context.Context, name string, n inode, visit func(string, Info) error) error {
	if err := visit(name, n.info(path.Base(name))); err != nil || n.Dir == 0 {
		return err
	}
	if err := f.user.need(name, n, Read|Execute); err != nil {
		return err
	}
	for page, err := range f.pages(ctx, n.Dir) {
		for i := 0; i < len(page) && err == nil; i++ {
			err = f.walkFrom(ctx, path.Join(name, page[i].name), page[i].inode, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Summary is the size of a tree. Dirs includes its top, and Space every copy.
type Summary struct {
	Dirs, Files, Bytes, Space int64
	Quota                     Quota
}

func (s *Summary) add(n inode) {
	if n.Dir != 0 {
		s.Dirs++
	} else {
		s.Files, s.Bytes, s.Space = s.Files+1, s.Bytes+n.Content.Size(), s.Space+n.Content.Space()
	}
}

// Summarize counts what is at and under a path. Changes that are made meanwhile may or may not be counted.
func (f *Files) Summarize(ctx context.Context, name string) (Summary, error) {
	t, err := f.find(ctx, name)
	if err != nil {
		return Summary{}, err
	}
	total, err := f.summarize(ctx, t.path, t.last().inode)
	if err == nil && t.last().Metered {
		var m meter
		m, _, err = f.loadMeter(ctx, t.last().Dir)
		total.Quota = m.Quota
	}
	return total, err
}

func (f *Files) summarize(ctx context.Context, name string, top inode) (Summary, error) {
	total := Summary{Quota: unlimited}
	total.add(top)
	err := f.traverse(ctx, name, top, func(dirName string, dir inode, entry slot) error {
		total.add(entry.inode)
		return f.user.need(dirName, dir, Read|Execute)
	})
	return total, err
}
