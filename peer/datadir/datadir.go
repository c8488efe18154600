// Package datadir is a peer's data directory, and the way that a client finds the peers on its own machine.
//
//	lock       held by the running peer
//	format     the number of the format of all the rest
//	secret     the cluster's secret
//	running    the running peer's process id and address
//	db/        the database: identity, ledger, block index and small blocks
//	blocks/    large blocks; arriving/ holds those being written
//	tasks/     the directories of running tasks, and the cache of jobs' side files
//	scratch/   spills and map output
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
)

const (
	lockFile    = "lock"
	formatFile  = "format"
	secretFile  = "secret"
	runningFile = "running"
	databaseDir = "db"
	tasksDir    = "tasks"
)

// Dir is a data directory that this process has to itself.
type Dir struct {
	Path  string
	Store kv.Store
	// Fresh is set if the directory belongs to no cluster yet.
	Fresh bool

	lock *flock.Flock
	link string // from the user's list of running peers
}

func defaultPath() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no default data directory, so set --data: %w", err)
	}
	return filepath.Join(home, ".starling"), nil
}

// Open locks a directory, or the default one if path is empty, making it if need be, and opens its database.
func Open(path string, log *slog.Logger) (_ *Dir, err error) {
	if path == "" {
		if path, err = defaultPath(); err != nil {
			return nil, err
		}
		if belongsToAnother(path) {
			return nil, errs.Denied.New("%s belongs to another user, who could read and change the peer's data; run as that user, or choose a directory with --data", path)
		}
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("make the data directory: %w", err)
	}
	if err := checkOurs(path); err != nil {
		return nil, err
	}
	d := &Dir{Path: path, lock: flock.New(filepath.Join(path, lockFile))}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	} else if !locked {
		return nil, errs.Exists.New("the data directory %s is already in use by another peer", path)
	}
	if err := d.checkFormat(); err != nil {
		return nil, errors.Join(err, d.lock.Unlock())
	}
	if d.Store, err = kv.OpenBadger(filepath.Join(path, databaseDir), log); err != nil {
		return nil, errors.Join(err, d.lock.Unlock())
	}
	initialised, err := ring.Initialised(d.Store)
	if d.Fresh = !initialised; err == nil {
		err = errors.Join(disk.SyncDirectory(path), disk.SyncDirectory(filepath.Dir(path)))
	}
	if err != nil && !errors.Is(err, fs.ErrPermission) { // the directory above may not be ours to read
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// checkOurs keeps a peer from moving in where it would replace or delete someone's files.
func checkOurs(path string) error {
	names, err := disk.OS{Root: path}.List(".")
	if err != nil || slices.Contains(names, lockFile) {
		return err
	}
	for _, name := range []string{formatFile, secretFile, runningFile, databaseDir, tasksDir, "blocks", "arriving", "scratch"} {
		if slices.Contains(names, name) {
			return errs.Exists.New("%s is not a peer's data directory, and already holds %q; choose another with --data", path, name)
		}
	}
	return nil
}

// Secret returns the secret that a member has kept, whatever is given: only its cluster can tell whether that is a new
// one. Any other peer keeps the given one, and a founder that is given none makes one.
func (d *Dir) Secret(given identity.Secret, founding bool) (secret identity.Secret, made bool, err error) {
	stored, err := config.ReadSecret(filepath.Join(d.Path, secretFile))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", false, err
	case stored != "" && (given == stored || !d.Fresh):
		return stored, false, nil
	case given == "" && (!founding || !d.Fresh):
		return "", false, errs.Denied.New("the cluster's secret is needed: set PEER_SECRET or --secret-file")
	case given == "":
		given, made = identity.NewSecret(), true
	}
	return given, made, d.KeepSecret(given)
}

// KeepSecret stores the secret, for restarts and for clients on this machine.
func (d *Dir) KeepSecret(secret identity.Secret) error {
	return d.write(secretFile, string(secret)+"\n")
}

func (d *Dir) write(name, content string) error {
	root, temporary := disk.OS{Root: d.Path}, name+".new"
	if err := root.Remove(temporary); err != nil {
		return err
	}
	file, err := root.Create(temporary, disk.Lasting)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte(content))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return root.Rename(temporary, name)
}

// Close closes the database and lets go of the directory.
func (d *Dir) Close() error {
	if d.link != "" {
		_ = os.Remove(d.link) // a link that stays leads to no running peer, and is ignored
	}
	return errors.Join(disk.OS{Root: d.Path}.Remove(runningFile), d.Store.Close(), d.lock.Unlock())
}
