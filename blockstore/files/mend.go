package files

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// LostAndFound is where Mend puts directories that have lost their names.
const LostAndFound = "/lost+found"

// maxFindings keeps the findings small enough to travel with the ring.
const maxFindings = 20

// mender walks everything that may refer to a directory or a write, and remembers what it has met.
type mender struct {
	*Files
	ctx      context.Context
	guard    func(*ledger.Txn)
	dirs     map[DirID]bool
	writes   map[block.WriteID]int // their replication
	findings []string
	unlisted int
}

// Mend makes the tree consistent again after some shards have lost their newest changes, or everything, and returns
// a sentence on each thing that it found. Afterwards each directory and each write has exactly one link, so that
// deleting one file cannot free another's blocks.
//
// Nothing else may change or sweep the tree meanwhile. guard adds the caller's conditions to each transaction, and
// staged lists the staging areas that are in use.
func (f *Files) Mend(ctx context.Context, guard func(*ledger.Txn), staged func(context.Context) ([]Staging, error)) ([]string, error) {
	m := &mender{Files: f, ctx: ctx, guard: guard, dirs: map[DirID]bool{}, writes: map[block.WriteID]int{}}
	// Staging areas come and go even now. In this order, one that is listed here is found in use or in the garbage.
	all, err := f.config.Ledger.Partitions(ctx, ledger.TableEntries)
	if err != nil {
		return nil, err
	}
	areas, err := staged(ctx)
	if err != nil {
		return nil, err
	}
	top, err := f.walk(ctx, "/")
	if err == nil {
		err = m.claim("/", rootKey, top.last().inode)
	}
	for i := 0; i < len(areas) && err == nil; i++ {
		if err = m.walk("", areas[i].Scratch); err == nil {
			err = m.walk("", areas[i].Final)
		}
	}
	for shard := 0; shard < f.config.Ledger.Shards() && err == nil; shard++ {
		err = m.walkGarbage(f.garbageQueue(uint64(shard)))
	}
	if err == nil {
		err = m.adoptOrphans(all)
	}
	if err != nil {
		return nil, err
	}
	nameless, err := f.config.Writes.Reconcile(ctx, m.writes, guard)
	if m.unlisted > 0 {
		m.findings = append(m.findings, fmt.Sprintf("And %d more.", m.unlisted))
	}
	if nameless > 0 {
		m.findings = append(m.findings, fmt.Sprintf("Files whose names are lost: %d. Their blocks stay on disk until the recovery is accepted.", nameless))
	}
	return m.findings, err
}

// note records a finding about a path, unless the path is empty: nobody can see it.
func (m *mender) note(name, finding string) {
	switch {
	case name == "":
	case len(m.findings) == maxFindings:
		m.unlisted++
	default:
		m.findings = append(m.findings, fmt.Sprintf("%.200s %s.", name, finding))
	}
}

func (m *mender) commit(txn ledger.Txn) error {
	m.guard(&txn)
	return m.config.Ledger.Commit(m.ctx, txn)
}

// claim follows a link, or removes it if what it leads to has one already.
func (m *mender) claim(name string, link ledger.Key, n inode) error {
	if m.dirs[n.Dir] || slices.ContainsFunc(n.Content, func(e block.Extent) bool { return m.writes[e.Write] > 0 }) {
		m.note(name, "was a second name left by a rename, and has been removed")
		var txn ledger.Txn
		txn.Delete(link)
		return m.commit(txn)
	}
	for _, extent := range n.Content {
		m.writes[extent.Write] = extent.Layout.Replication
	}
	if n.Dir == 0 {
		return nil
	}
	if err := m.recount(n); err != nil {
		return err
	}
	return m.walk(name, n.Dir)
}

// recount has a meter counted again when it is next needed.
func (m *mender) recount(dir inode) error {
	if !dir.Metered {
		return nil
	}
	old, _, err := m.loadMeter(m.ctx, dir.Dir)
	if err != nil {
		return err
	}
	var txn ledger.Txn
	txn.Put(dir.Dir.meter(), wire.Encode(meter{Quota: old.Quota}))
	return m.commit(txn)
}

func (m *mender) walk(name string, dir DirID) error {
	if m.dirs[dir] {
		return nil
	}
	m.dirs[dir] = true
	headed := dir == root
	for entry, err := range m.config.Ledger.Scan(m.ctx, dir.entries()) {
		var found slot
		if err == nil {
			found, err = foundIn(dir, entry)
		}
		if err == nil && entry.Name != "" {
			err = m.claim(below(name, entry.Name), found.key(), found.inode)
		}
		if headed = headed || entry.Name == ""; err != nil {
			return err
		}
	}
	if headed {
		return nil
	}
	m.note(name, "has lost what it held")
	var txn ledger.Txn
	txn.Put(dir.header(), nil)
	return m.commit(txn)
}

func below(dir, name string) string {
	if dir == "" {
		return ""
	}
	return path.Join(dir, name)
}

func (m *mender) walkGarbage(queue ledger.Partition) error {
	for entry, err := range m.config.Ledger.Scan(m.ctx, queue) {
		var g garbage
		if err == nil {
			g, err = wire.Decode[garbage](entry.Value)
		}
		if err == nil && g.Keep == 0 {
			err = m.claim("", queue.Key(entry.Name), g.Inode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// adoptOrphans names the directories that nothing leads to, those first that are in no other such directory.
func (m *mender) adoptOrphans(all []uint64) error {
	var orphans []DirID
	inner := map[DirID]bool{}
	for _, id := range all {
		dir := DirID(id)
		if m.dirs[dir] {
			continue
		}
		orphans = append(orphans, dir)
		for page, err := range m.pages(m.ctx, dir) {
			if err != nil {
				return err
			}
			for _, entry := range page {
				inner[entry.Dir] = true
			}
		}
	}
	tops := slices.DeleteFunc(slices.Clone(orphans), func(dir DirID) bool { return inner[dir] })
	for _, dir := range append(tops, orphans...) { // any others that are left by then form a cycle
		if !m.dirs[dir] {
			if err := m.adopt(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *mender) adopt(dir DirID) error {
	name := fmt.Sprintf("%s/%x", LostAndFound, uint64(dir))
	if top, err := m.Stat(m.ctx, LostAndFound); err == nil && !top.IsDir {
		name = fmt.Sprintf("%s-%x", LostAndFound, uint64(dir))
	}
	t, err := m.Files.walk(m.ctx, name)
	if err != nil {
		return err
	}
	// Who was allowed in is lost with the name, so at first only the superuser is.
	adopted := m.newDir(t.parent().inode, dir)
	adopted.Mode = 0o700
	e := edit{Txn: new(ledger.Txn), files: m.Files, dirs: map[DirID]bool{}}
	e.link(t, adopted)
	e.Delete(dir.meter())
	if err := m.commit(*e.Txn); err != nil {
		return err
	}
	m.note(name, "is a directory whose name is lost")
	return m.walk(name, dir)
}
