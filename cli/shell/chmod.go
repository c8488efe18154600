package shell

import (
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/cli/shell/store"
)

var chmodCommand = attributeCommand("chmod", "MODE", "Change modes, given as 755 or u+x,go-w", "permissions", func(text string) (edit, error) {
	change, valid := parseMode(text)
	if !valid {
		return nil, misuse("chmod : mode '%s' does not match the expected pattern.", text)
	}
	return func(it item) (attributes files.Attributes) {
		if old := it.Mode & store.Permissions; change(old, it.IsDir) != old {
			attributes.Mode = new(change(old, it.IsDir))
		}
		return attributes
	}, nil
})

var chownCommand = attributeCommand("chown", "[OWNER][:[GROUP]]", "Change owners and groups", "ownership", func(text string) (edit, error) {
	owner, group, _ := strings.Cut(strings.TrimSpace(text), ":")
	switch {
	case !accountName.MatchString(owner) || !accountName.MatchString(group):
		return nil, misuse("'%s' does not match expected pattern for [owner][:group].", text)
	case owner == "" && group == "":
		return nil, misuse("'%s' does not specify owner or group.", text)
	}
	return giveTo(owner, group), nil
})

var chgrpCommand = attributeCommand("chgrp", "GROUP", "Change groups", "ownership", func(text string) (edit, error) {
	group := strings.TrimSpace(text)
	if group == "" || !accountName.MatchString(group) {
		return nil, misuse("'%s' does not match expected pattern for group", text)
	}
	return giveTo("", group), nil
})

var accountName = regexp.MustCompile(`^[-_./@a-zA-Z0-9]*$`)

// edit returns the attributes of an entry that have to change. As in Hadoop, no change needs no right.
type edit func(item) files.Attributes

func giveTo(owner, group string) edit {
	return func(it item) (attributes files.Attributes) {
		if owner != it.Owner {
			attributes.Owner = owner
		}
		if group != it.Group {
			attributes.Group = group
		}
		return attributes
	}
}

// attributeCommand is a command whose first operand says how to change the paths that follow.
func attributeCommand(name, operand, summary, subject string, parse func(string) (edit, error)) command {
	return command{
		names: []string{name}, synopsis: "[-R] " + operand + " PATH...", summary: summary, least: 2, most: many,
		dashed: name == "chmod", // as in "chmod -w"
		define: func(flags *pflag.FlagSet) action {
			recursive := addRecursiveFlag(flags)
			return func(s *shell, operands []string) error {
				changes, err := parse(operands[0])
				if err != nil {
					return err
				}
				return s.each(operands[1:], s.descending(*recursive, func(it item) error {
					attributes := changes(it)
					if attributes == (files.Attributes{}) || *recursive && store.IsLink(it.Info) { // a link may lead out of the tree
						return nil
					}
					err := it.store.SetAttributes(s.ctx, it.Path, attributes)
					if err == nil || fatal(err) {
						return err
					}
					return failf("changing %s of '%s': %s", subject, it.shown, it.reason(err))
				}))
			}
		},
	}
}

func addRecursiveFlag(flags *pflag.FlagSet) *bool {
	return flags.BoolP("recursive", "R", false, "also all that is under a directory")
}

// descending makes a visit fail where there is nothing and, if recursive is set, take in whole trees.
func (s *shell) descending(recursive bool, visit func(item) error) func(item) error {
	if !recursive {
		return existing(visit)
	}
	return existing(func(it item) error { return s.walk(it, visit) })
}
