package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/ring/kv"
)

// A page ends at whichever of these comes first, so that no answer grows with the data.
const (
	maxPageEntries = 4096
	maxPageBytes   = 1 << 20
)

// Page is a run of a partition's entries at one moment.
type Page struct {
	Entries []Entry `cbor:"1,keyasint,omitempty"`
	More    bool    `cbor:"2,keyasint,omitempty"`
}

// query asks for keys, for a page of a partition or of the ids of partitions, or for the locks that a shard holds.
type query struct {
	Keys    []Key      `cbor:"1,keyasint,omitempty"`
	From    *Key       `cbor:"2,keyasint,omitempty"`
	Locks   bool       `cbor:"3,keyasint,omitempty"`
	IDsFrom *Partition `cbor:"4,keyasint,omitempty"`
}

func (q *query) covers(w write) bool {
	if q.IDsFrom != nil {
		return w.Key.Partition.Table == q.IDsFrom.Table
	}
	if q.From != nil {
		return w.Key.Partition == q.From.Partition && w.Key.Name >= q.From.Name
	}
	return slices.Contains(q.Keys, w.Key)
}

// run refuses to read past a prepared write, whose transaction may already have committed elsewhere.
func (q *query) run(state kv.Reader, reply *response) error {
	locks, err := loadLocks(state)
	for _, held := range locks {
		if q.Locks {
			reply.Locks = append(reply.Locks, held.Claim.Ticket)
		} else if slices.ContainsFunc(held.Txn.Writes, q.covers) {
			reply.Result.Blocker = &held.Claim
			return nil
		}
	}
	if q.From != nil && err == nil {
		reply.Page, err = q.scan(state)
	}
	if q.IDsFrom != nil && err == nil {
		reply.IDs, err = partitionIDs(state, *q.IDsFrom)
	}
	for i := 0; i < len(q.Keys) && err == nil; i++ {
		var stored []byte
		stored, err = state.Get(q.Keys[i].stored())
		reply.Page.Entries = append(reply.Page.Entries, loadedEntry(q.Keys[i].Name, stored))
	}
	return err
}

func (q *query) scan(state kv.Reader) (page Page, err error) {
	prefix, size := q.From.Partition.stored(), 0
	err = state.Scan(prefix, q.From.stored(), func(key, value []byte) bool {
		if page.More = len(page.Entries) == maxPageEntries || size >= maxPageBytes; !page.More {
			page.Entries = append(page.Entries, loadedEntry(string(key[len(prefix):]), bytes.Clone(value)))
			size += len(key) + len(value)
		}
		return !page.More
	})
	return page, err
}

func partitionIDs(state kv.Reader, from Partition) (ids []uint64, err error) {
	table := []byte{prefixValue, byte(from.Table)}
	for more := true; more && err == nil && len(ids) < maxPageEntries; {
		more = false
		err = state.Scan(table, from.stored(), func(key, _ []byte) bool {
			id := binary.BigEndian.Uint64(key[len(table):])
			ids, from.ID, more = append(ids, id), id+1, true
			return false
		})
	}
	return ids, err
}

// Partitions lists the ids of a table's partitions that hold anything. None may be math.MaxUint64.
func (l *Ledger) Partitions(ctx context.Context, table Table) (ids []uint64, err error) {
	for shard := range Shard(l.Shards()) {
		for from := (Partition{Table: table}); ; from.ID = ids[len(ids)-1] + 1 {
			reply, err := l.ask(ctx, shard, query{IDsFrom: &from})
			if err != nil {
				return nil, err
			}
			if ids = append(ids, reply.IDs...); len(reply.IDs) < maxPageEntries {
				break
			}
		}
	}
	return ids, nil
}

func (l *Ledger) ask(ctx context.Context, shard Shard, q query) (response, error) {
	ctx, cancel := l.patiently(ctx)
	defer cancel()
	reply, _, err := l.sendPastLocks(ctx, request{Shard: shard, Query: &q})
	return reply, err
}

func (l *Ledger) query(ctx context.Context, shard Shard, q query) (Page, error) {
	reply, err := l.ask(ctx, shard, q)
	return reply.Page, err
}

// Get reads one key.
func (l *Ledger) Get(ctx context.Context, key Key) (Entry, error) {
	page, err := l.query(ctx, l.shard(key.Partition), query{Keys: []Key{key}})
	if err != nil {
		return Entry{}, err
	}
	return page.Entries[0], nil
}

// GetAll reads keys with small values, and returns an entry for each. Keys of one shard are read at one moment.
func (l *Ledger) GetAll(ctx context.Context, keys ...Key) ([]Entry, error) {
	places := map[Shard][]int{}
	for i, key := range keys {
		shard := l.shard(key.Partition)
		places[shard] = append(places[shard], i)
	}
	entries := make([]Entry, len(keys))
	shards, ctx := errgroup.WithContext(ctx)
	for shard, indexes := range places {
		shards.Go(func() error {
			var q query
			for _, i := range indexes {
				q.Keys = append(q.Keys, keys[i])
			}
			page, err := l.query(ctx, shard, q)
			for n, entry := range page.Entries {
				entries[indexes[n]] = entry
			}
			return err
		})
	}
	return entries, shards.Wait()
}

// Page reads a partition in the order of its names, starting at a key.
func (l *Ledger) Page(ctx context.Context, from Key) (Page, error) {
	return l.query(ctx, l.shard(from.Partition), query{From: &from})
}

// Scan reads a whole partition, page by page. An error is the last thing that it yields.
func (l *Ledger) Scan(ctx context.Context, partition Partition) iter.Seq2[Entry, error] {
	return l.ScanFrom(ctx, partition.Key(""))
}

// ScanFrom is Scan, starting at a key.
func (l *Ledger) ScanFrom(ctx context.Context, start Key) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for from := start.Name; ; {
			page, err := l.Page(ctx, start.Partition.Key(from))
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range page.Entries {
				if from = entry.Name + "\x00"; !yield(entry, nil) {
					return
				}
			}
			if !page.More {
				return
			}
		}
	}
}
