package store

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"slices"
	"strconv"
	"sync"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

// unchanged is the id that chown leaves alone.
const unchanged = -1

// accounts maps this machine's users, or its groups, between numbers and names. It remembers the answers, since
// each costs the reading of a file.
type accounts struct {
	noun         string
	nameOf, idOf func(string) string // empty if there is none
	names, ids   sync.Map
}

var (
	users = &accounts{
		noun:   "user",
		nameOf: field(user.LookupId, func(u *user.User) string { return u.Username }),
		idOf:   field(user.Lookup, func(u *user.User) string { return u.Uid }),
	}
	groups = &accounts{
		noun:   "group",
		nameOf: field(user.LookupGroupId, func(g *user.Group) string { return g.Name }),
		idOf:   field(user.LookupGroup, func(g *user.Group) string { return g.Gid }),
	}
)

func field[Account any](lookUp func(string) (Account, error), pick func(Account) string) func(string) string {
	return func(key string) string {
		account, err := lookUp(key)
		if err != nil {
			return ""
		}
		return pick(account)
	}
}

// recall returns the key itself if the look-up finds nothing: an account with no name goes by its number.
func recall(known *sync.Map, key string, lookUp func(string) string) string {
	value, found := known.Load(key)
	if !found {
		value = cmp.Or(lookUp(key), key)
		known.Store(key, value)
	}
	return value.(string)
}

func (a *accounts) name(id uint32) string {
	return recall(&a.names, strconv.FormatUint(uint64(id), 10), a.nameOf)
}

func (a *accounts) id(name string) (int, error) {
	if name == "" {
		return unchanged, nil
	}
	id, err := strconv.Atoi(recall(&a.ids, name, a.idOf))
	if err != nil {
		return unchanged, errs.Invalid.New("this machine has no %s named %s", a.noun, name)
	}
	return id, nil
}

func (local) Grantable(_ context.Context, attributes files.Attributes) (files.Attributes, error) {
	root := os.Geteuid() == 0
	if _, err := users.id(attributes.Owner); err != nil || !root {
		attributes.Owner = ""
	}
	own, err := os.Getgroups()
	if id, unknown := groups.id(attributes.Group); unknown != nil || !root && id != os.Getegid() && !slices.Contains(own, id) {
		attributes.Group = ""
	}
	return attributes, err
}
