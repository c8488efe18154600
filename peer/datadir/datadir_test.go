package datadir

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
)

// newUser hides the real user's peers and secret.
func newUser(t *testing.T) (home string) {
	t.Helper()
	home = t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("PEER_SECRET", "")
	return home
}

func open(t *testing.T, path string) *Dir {
	t.Helper()
	d, err := Open(path, ringtest.Log(t))
	ringtest.Must(t, err)
	return d
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("want an error with %q, got %v", part, err)
	}
}

func TestOnePeerAtATime(t *testing.T) {
	path := filepath.Join(newUser(t), ".starling")
	d := open(t, "")
	_, err := Open(path, ringtest.Log(t))
	wantError(t, err, path+" is already in use")
	ringtest.Must(t, d.Close())
	ringtest.Must(t, open(t, path).Close())
}

func TestFreshUntilItHasACluster(t *testing.T) {
	path := t.TempDir()
	ringtest.Must(t, open(t, path).Close()) // as after a join that failed
	d := open(t, path)
	if !d.Fresh {
		t.Error("a directory that never joined is not fresh")
	}
	node, err := ring.Start(t.Context(), ringtest.Config(t, d.Store))
	ringtest.Must(t, err)
	ringtest.Must(t, node.Stop())
	ringtest.Must(t, d.Close())
	if d = open(t, path); d.Fresh {
		t.Error("a founder's directory is fresh")
	}
	ringtest.Must(t, d.Close())
}

func TestSomeoneElsesFilesAreLeftAlone(t *testing.T) {
	for _, name := range []string{"scratch", "db", "secret"} {
		path := t.TempDir()
		ringtest.Must(t, os.WriteFile(filepath.Join(path, name), []byte("mine"), 0o600))
		_, err := Open(path, ringtest.Log(t))
		wantError(t, err, fmt.Sprintf("already holds %q", name))
		if entries, err := os.ReadDir(path); len(entries) != 1 {
			t.Errorf("the directory now holds %v, %v", entries, err)
		}
	}
}

func TestSecret(t *testing.T) {
	for name, c := range map[string]struct {
		stored, given, want identity.Secret
		member, founding    bool
		refusal             string
	}{
		"a founder is given one":      {given: "a", founding: true, want: "a"},
		"a joiner is given one":       {given: "a", want: "a"},
		"a joiner is given none":      {refusal: "secret is needed"},
		"a joiner corrects a mistake": {stored: "typo", given: "a", want: "a"},
		"a member restarts":           {member: true, stored: "a", founding: true, want: "a"},
		"a member is given another":   {member: true, stored: "a", given: "b", want: "a"},
		"a member has lost its own":   {member: true, founding: true, refusal: "secret is needed"},
	} {
		t.Run(name, func(t *testing.T) {
			d := &Dir{Path: t.TempDir(), Fresh: !c.member}
			if c.stored != "" {
				ringtest.Must(t, d.write(secretFile, string(c.stored)))
			}
			got, made, err := d.Secret(c.given, c.founding)
			kept, _ := config.ReadSecret(filepath.Join(d.Path, secretFile))
			if c.refusal != "" {
				wantError(t, err, c.refusal)
				got, c.want = c.stored, c.stored
			} else {
				ringtest.Must(t, err)
			}
			if got != c.want || kept != c.want || made {
				t.Errorf("got %q (made: %t) and kept %q, want %q", got, made, kept, c.want)
			}
		})
	}
}

func TestFounderMakesAPrivateSecret(t *testing.T) {
	d := &Dir{Path: t.TempDir(), Fresh: true}
	ringtest.Must(t, d.write(secretFile, "left by a join that failed"))
	secret, made, err := d.Secret("", true)
	ringtest.Must(t, err)
	file := filepath.Join(d.Path, secretFile)
	if kept, err := config.ReadSecret(file); !made || kept != secret || strings.HasPrefix(string(secret), "left") {
		t.Errorf("got %q (made: %t) and kept %q, %v", secret, made, kept, err)
	}
	info, err := os.Stat(file)
	ringtest.Must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the secret has the mode %s", info.Mode())
	}
}

func serve(t *testing.T, address identity.Address, secret identity.Secret) *Dir {
	t.Helper()
	d := open(t, t.TempDir())
	t.Cleanup(func() { ringtest.Must(t, d.Close()) })
	_, _, err := d.Secret(secret, false)
	ringtest.Must(t, err)
	ringtest.Must(t, d.Announce(address))
	return d
}

func wantFound(t *testing.T, settings config.Settings, secret identity.Secret, addresses ...identity.Address) {
	t.Helper()
	found, err := Find(settings)
	got, gotSecret := found.Addresses, found.Secret
	if err != nil || gotSecret != secret || !slices.Equal(slices.Sorted(slices.Values(got)), addresses) {
		t.Errorf("found %v and %q, %v; want %v and %q", got, gotSecret, err, addresses, secret)
	}
}

func TestFind(t *testing.T) {
	newUser(t)
	elsewhere := config.Settings{Addr: []identity.Address{"far:1"}}
	_, err := Find(config.Settings{})
	wantError(t, err, "no peer is running on this machine")
	_, err = Find(elsewhere)
	wantError(t, err, "secret is needed")

	serve(t, "a:1", "a")
	serve(t, "a:2", "a")
	wantFound(t, config.Settings{}, "a", "a:1", "a:2")
	wantFound(t, elsewhere, "a", "far:1")

	other := serve(t, "b:1", "b")
	_, err = Find(config.Settings{})
	wantError(t, err, "several clusters")
	wantFound(t, config.Settings{Data: other.Path}, "b", "b:1")
	wantFound(t, config.Settings{Addr: []identity.Address{"b:1"}}, "b", "b:1")
	t.Setenv("PEER_SECRET", "a")
	wantFound(t, config.Settings{}, "a", "a:1", "a:2")
}

func TestAKilledPeerIsNotFound(t *testing.T) {
	newUser(t)
	d := serve(t, "a:1", "a")
	if got := Holder(d.Path); got != os.Getpid() {
		t.Errorf("the holder is %d, not this process", got)
	}
	gone := exec.Command("true")
	ringtest.Must(t, gone.Run())
	ringtest.Must(t, d.write(runningFile, fmt.Sprintln(gone.Process.Pid, "a:1")))
	_, err := Find(config.Settings{})
	wantError(t, err, "no peer is running")
}

func TestAnotherUsersDirectoryIsUsedOnlyIfNamed(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	const other = 65534
	newUser(t)
	d := open(t, "")
	_, _, err := d.Secret("a", false)
	ringtest.Must(t, err)
	ringtest.Must(t, d.Announce("a:1"))
	ringtest.Must(t, os.Chown(d.Path, other, other))
	ringtest.Must(t, os.Chown(filepath.Join(d.Path, runningFile), other, other))
	_, err = Find(config.Settings{})
	wantError(t, err, "no peer is running")
	wantFound(t, config.Settings{Data: d.Path}, "a", "a:1")
	ringtest.Must(t, d.Close())
	_, err = Open("", ringtest.Log(t))
	wantError(t, err, "belongs to another user")
	ringtest.Must(t, open(t, d.Path).Close())
}
