package datadir

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

// linksDir holds a link to the data directory of each peer that this user runs.
func linksDir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "starling", "peers"), err
}

// Announce lets clients on this machine find the running peer.
func (d *Dir) Announce(address identity.Address) error {
	if err := d.write(runningFile, fmt.Sprintln(os.Getpid(), address)); err != nil {
		return err
	}
	links, err := linksDir()
	if err == nil {
		err = os.MkdirAll(links, 0o700)
	}
	if err != nil {
		return err
	}
	d.link = filepath.Join(links, strconv.FormatUint(xxhash.Sum64String(d.Path), 16))
	if err := os.Symlink(d.Path, d.link); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

// neighbour is a peer that is running on this machine.
type neighbour struct {
	address identity.Address
	secret  identity.Secret
}

// announced returns a zero pid unless a peer has announced itself in dir and is still running.
func announced(dir string) (pid int, address identity.Address) {
	content, err := os.ReadFile(filepath.Join(dir, runningFile))
	if err == nil {
		_, err = fmt.Sscan(string(content), &pid, &address)
	}
	if err != nil || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return 0, ""
	}
	return pid, address
}

// Holder returns the process id of the peer that serves from a data directory, or zero.
func Holder(dir string) int {
	pid, _ := announced(dir)
	return pid
}

func visit(dir string) (n neighbour, running bool) {
	pid, address := announced(dir)
	secret, err := config.ReadSecret(filepath.Join(dir, secretFile))
	return neighbour{address, secret}, pid != 0 && err == nil
}

// nearbyDirs lists the places where this user's peers may have their data.
func nearbyDirs() (dirs []string) {
	if dir, err := defaultPath(); err == nil {
		dirs = append(dirs, dir)
	}
	if links, err := linksDir(); err == nil {
		entries, _ := os.ReadDir(links) // none until a peer has run
		for _, entry := range entries {
			dirs = append(dirs, filepath.Join(links, entry.Name()))
		}
	}
	return dirs
}

func belongsToAnother(name string) bool {
	info, err := os.Stat(name)
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()
}

func neighbours(data string) (found []neighbour) {
	dirs := []string{data}
	if data == "" {
		// Where the home directory is shared, as /tmp is, someone else's files could lead a client to their cluster.
		dirs = slices.DeleteFunc(nearbyDirs(), func(dir string) bool { return belongsToAnother(filepath.Join(dir, runningFile)) })
	}
	for _, dir := range dirs {
		if n, running := visit(dir); running && !slices.Contains(found, n) {
			found = append(found, n)
		}
	}
	return found
}

// Find returns what a client needs: the settings and PEER_TOKEN, and whatever they lack from the peers that are
// running on this machine.
func Find(settings config.Settings) (c client.Config, err error) {
	c.Token, c.User = identity.Token(strings.TrimSpace(os.Getenv("PEER_TOKEN"))), userName()
	if c.Token != "" && len(settings.Addr) > 0 {
		c.Addresses = settings.Addr
		return c, nil
	}
	if c.Addresses, c.Secret, err = findPeers(settings); c.Token != "" {
		c.Secret = ""
	}
	return c, err
}

// userName is the name that the superuser goes by. A login that could not be one gives way to the cluster's own.
func userName() string {
	name := os.Getenv("HADOOP_USER_NAME")
	if current, err := user.Current(); name == "" && err == nil && files.CheckPrincipal(current.Username) == nil {
		name = current.Username
	}
	return name
}

func findPeers(settings config.Settings) ([]identity.Address, identity.Secret, error) {
	addresses := settings.Addr
	secret, err := settings.Secret()
	if err != nil || len(addresses) > 0 && secret != "" {
		return addresses, secret, err
	}
	near := neighbours(settings.Data)
	// Where several clusters share a machine, whatever is given tells them apart.
	if matching := slices.DeleteFunc(slices.Clone(near), func(n neighbour) bool {
		return n.secret != secret && !slices.Contains(addresses, n.address)
	}); len(matching) > 0 {
		near = matching
	}
	switch {
	case len(near) == 0 && len(addresses) == 0 && settings.Data != "":
		return nil, "", errs.Unavailable.New("no peer is running in %s: start it with 'peer join', or name another with --addr or PEER_ADDR", settings.Data)
	case len(near) == 0 && len(addresses) == 0:
		return nil, "", errs.Unavailable.New("no peer is running on this machine: start one with 'peer join', or name one with --addr or PEER_ADDR")
	case len(near) == 0:
		return nil, "", errs.Denied.New("the cluster's secret is needed: set PEER_SECRET or --secret-file, or PEER_TOKEN to a token")
	case slices.ContainsFunc(near, func(n neighbour) bool { return n.secret != near[0].secret }):
		return nil, "", errs.Invalid.New("peers of several clusters are running on this machine: choose one with --addr or --data")
	case secret == "":
		secret = near[0].secret
	}
	if len(addresses) == 0 {
		for _, n := range near {
			addresses = append(addresses, n.address)
		}
	}
	return addresses, secret, nil
}
