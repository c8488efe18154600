package kv

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/starling/starling/ring/routine"
)

// OpenBadger opens or makes a database in dir, which no other process may be using. If the database turns out to be
// damaged, or descriptors run out while it is being rearranged, the process ends with a message.
func OpenBadger(dir string, log *slog.Logger) (Store, error) {
	if err := removeEmptyLogs(dir); err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	db, err := badger.Open(badger.DefaultOptions(dir).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		// Small enough for an idle peer, and 15% of it is still above MaxTxnBytes.
		WithMemTableSize(16 << 20).
		WithNumMemtables(3).
		WithNumCompactors(2).
		// Compaction holds some twenty tables in memory at twice their size, which doubles with each level. Small tables
		// and a large first level keep that modest, and still keep half a terabyte within Linux's 65,530 mappings.
		WithBaseTableSize(1 << 20).
		WithBaseLevelSize(128 << 20).
		// Every value is under Badger's threshold of 1 MiB, so the value log stays empty.
		WithValueLogFileSize(16 << 20).
		// Without compression the tables need no cache beside the operating system's.
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithMetricsEnabled(false).
		WithLogger(badgerLog{log}))
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	s := badgerStore{db, routine.NewGroup()}
	s.work.Go(func(ctx context.Context) { keepShedding(ctx, db, log) })
	return s, nil
}

type badgerStore struct {
	db   *badger.DB
	work *routine.Group
}

func (s badgerStore) View() View { return badgerTxn{s.db.NewTransaction(false)} }
func (s badgerStore) Begin() Txn { return badgerTxn{s.db.NewTransaction(true)} }
func (s badgerStore) Close() error {
	s.work.Stop()
	return s.db.Close()
}

type badgerTxn struct{ *badger.Txn }

func (t badgerTxn) Close() { t.Discard() }

func (t badgerTxn) Get(key []byte) ([]byte, error) {
	item, err := t.Txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return item.ValueCopy(nil)
}

func (t badgerTxn) Scan(prefix, from []byte, visit func(key, value []byte) bool) error {
	items := t.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer items.Close()
	if string(from) < string(prefix) {
		from = prefix
	}
	more := true
	for items.Seek(from); more && items.Valid(); items.Next() {
		item := items.Item()
		err := item.Value(func(value []byte) error {
			more = visit(item.Key(), value)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type badgerLog struct{ log *slog.Logger }

func line(format string, args []any) string { return strings.TrimSpace(fmt.Sprintf(format, args...)) }

func (l badgerLog) Errorf(format string, args ...any)   { l.log.Error(line(format, args)) }
func (l badgerLog) Warningf(format string, args ...any) { l.log.Warn(line(format, args)) }
func (l badgerLog) Infof(format string, args ...any)    { l.log.Debug(line(format, args)) }

func (badgerLog) Debugf(format string, _ ...any) {
	if strings.HasPrefix(format, beforeTable) {
		awaitDescriptors()
	}
}

// removeEmptyLogs lets Badger open a database after a crash that came while it made or deleted a log.
func removeEmptyLogs(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".mem") || strings.HasSuffix(name, ".vlog") {
			if info, failure := entry.Info(); failure == nil && info.Size() == 0 {
				err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
			}
		}
	}
	return err
}
