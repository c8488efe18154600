package shelf

import (
	"path"
	"slices"

	"github.com/starling/starling/blockstore/block"
)

// discard removes the file of a failed put, now or in a later Tidy.
func (s *Shelf) discard(name string) {
	if s.disk.Remove(name) != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.strays = append(s.strays, name)
	}
}

// Tidy removes the files that have no entry, if a crash or a failure of the disk may have left any. It is for one
// goroutine.
func (s *Shelf) Tidy() error {
	s.mu.Lock()
	strays := slices.Clone(s.strays)
	s.mu.Unlock()
	for _, name := range strays {
		s.discard(name)
	}
	s.mu.Lock()
	s.strays = s.strays[len(strays):]
	s.mu.Unlock()

	doubts := s.doubts.Load()
	if doubts == 0 {
		return nil
	}
	dirs, err := s.disk.List(BlocksDir)
	for i := 0; i < len(dirs) && err == nil; i++ {
		err = s.tidy(path.Join(BlocksDir, dirs[i]))
	}
	if err == nil {
		s.doubts.Add(-doubts)
	}
	return err
}

func (s *Shelf) tidy(dir string) error {
	s.placing.Lock()
	defer s.placing.Unlock()
	names, err := s.disk.List(dir)
	if err != nil {
		return err
	}
	view := s.store.View()
	defer view.Close()
	for _, name := range names {
		id, ours := block.ParseID(name)
		if !ours {
			continue
		}
		stored, err := view.Get(indexKey(id))
		if stored == nil && err == nil {
			err = s.disk.Remove(path.Join(dir, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
