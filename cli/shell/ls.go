package shell

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/display"
)

var lsCommand = command{
	names: []string{"ls"}, synopsis: "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [-e] [--json] [PATH...]",
	summary: "List files and what directories hold", most: many,
	define: func(flags *pflag.FlagSet) action {
		l := &lister{units: addUnitsFlag(flags), widths: widths{copies: 3, size: 10}}
		flags.BoolVarP(&l.pathsOnly, "paths", "C", false, "print only paths")
		flags.BoolVarP(&l.itself, "directory", "d", false, "list a directory itself, not what it holds")
		flags.BoolVarP(&l.hideOdd, "hide-control", "q", false, "print ? for a control character, not an escape")
		flags.BoolVarP(&l.recursive, "recursive", "R", false, "list subdirectories too, in the order of names")
		flags.BoolVarP(&l.byTime, "by-time", "t", false, "newest first")
		flags.BoolVarP(&l.bySize, "by-size", "S", false, "largest first")
		flags.BoolVarP(&l.reverse, "reverse", "r", false, "reverse the order")
		flags.BoolVarP(&l.useAccessed, "accessed", "u", false, "print and sort by the time of access")
		flags.BoolVarP(&l.policy, "policy", "e", false, "print the erasure coding policy, which is always Replicated")
		flags.BoolVar(&l.asJSON, "json", false, "print JSON")
		addHabitualFlag(flags, "long", "l")
		addHabitualFlag(flags, "all", "a")
		return l.run
	},
}

type lister struct {
	*shell
	*units
	pathsOnly, itself, hideOdd, recursive, useAccessed, policy, asJSON bool
	byTime, bySize, reverse                                            bool
	widths                                                             widths
	printed                                                            int
}

// widths only grow during a command, as in Hadoop.
type widths struct{ copies, owner, group, policy, size int }

const (
	// heldEntries is the most that an unsorted listing keeps. A longer one is read twice, since its count comes first.
	heldEntries = 10_000
	// alignedEntries is how many entries of a recursive listing Hadoop aligns at a time.
	alignedEntries = 100
)

func (l *lister) run(s *shell, operands []string) error {
	l.shell = s
	err := s.each(orHome(operands), existing(func(it item) error {
		switch {
		case !it.IsDir || l.itself:
			return l.printAll([]item{it})
		case l.recursive:
			return l.stream(l.children(it))
		}
		return l.list(it)
	}))
	if l.asJSON && l.printed > 0 {
		s.printf("\n]\n")
	} else if l.asJSON && err == nil {
		s.printf("[]\n")
	}
	return err
}

func (l *lister) list(dir item) error {
	sorted, counted := l.byTime || l.bySize || l.reverse, !l.pathsOnly && !l.asJSON
	if !sorted && !counted {
		return l.stream(l.children(dir))
	}
	var held []item
	count := 0
	for entry, err := range l.children(dir) {
		if err != nil {
			return err
		}
		if count++; sorted || count <= heldEntries {
			held = append(held, entry)
		}
		l.widen(entry)
	}
	if counted && count > 0 {
		l.printf("Found %d items\n", count)
	}
	if len(held) < count {
		return l.stream(l.children(dir))
	}
	slices.SortStableFunc(held, l.compare)
	return l.printAll(held)
}

func (l *lister) compare(a, b item) int {
	if l.reverse {
		a, b = b, a
	}
	switch {
	case l.byTime:
		return l.time(b).Compare(l.time(a))
	case l.bySize:
		return cmp.Compare(b.size(), a.size())
	}
	return strings.Compare(a.Name, b.Name)
}

func (l *lister) time(it item) time.Time {
	if l.useAccessed {
		return it.accessed()
	}
	return it.Modified
}

func (l *lister) stream(entries iter.Seq2[item, error]) error {
	var group []item
	for entry, err := range entries {
		if err != nil {
			return cmp.Or(l.printAll(group), err)
		}
		if group = append(group, entry); len(group) == alignedEntries {
			if err := l.printAll(group); err != nil {
				return err
			}
			group = group[:0]
		}
	}
	return l.printAll(group)
}

func (l *lister) printAll(entries []item) error {
	for _, entry := range entries {
		l.widen(entry)
	}
	if !l.recursive || l.itself {
		return l.visitAll(entries, l.print)
	}
	ahead := l.readAhead(entries)
	defer ahead.stop()
	return l.visitAll(entries, func(entry item) error {
		if !entry.IsDir {
			return l.print(entry)
		}
		listing := ahead.next()
		defer listing.stop()
		if err := l.print(entry); err != nil {
			return err
		}
		return l.stream(listing.all)
	})
}

func (l *lister) widen(it item) {
	w := &l.widths
	w.owner, w.group = max(w.owner, len(it.Owner)), max(w.group, len(it.Group))
	w.size, w.policy = max(w.size, len(strconv.FormatInt(it.size(), 10))), max(w.policy, len(codingPolicy(it)))
}

func codingPolicy(it item) string {
	if it.IsDir {
		return ""
	}
	return "Replicated"
}

func (l *lister) print(it item) error {
	if l.printed++; l.asJSON {
		return l.printJSON(it)
	}
	name := it.String()
	if l.hideOdd {
		name = terminal.Replace(it.shown, func(string) string { return "?" })
	}
	if !l.pathsOnly {
		kind, copies, w := "-", strconv.Itoa(it.Layout.Replication), l.widths
		if it.IsDir {
			kind, copies = "d", "-"
		}
		l.printf("%s%s %*s %-*s %-*s ", kind, display.Symbolic(it.Mode), w.copies, copies,
			w.owner, terminal.Printable(it.Owner), w.group, terminal.Printable(it.Group))
		if l.policy && w.policy > 0 {
			l.printf("%-*s ", w.policy, codingPolicy(it))
		}
		l.printf("%*s %s ", w.size, l.format(it.size()), l.time(it).Local().Format("2006-01-02 15:04"))
	}
	l.printf("%s\n", name)
	return nil
}

// listed is an entry as --json prints it.
type listed struct {
	Path        string    `json:"path"`
	IsDir       bool      `json:"is_dir"`
	Size        int64     `json:"size"`
	Replication int       `json:"replication"`
	BlockSize   int64     `json:"block_size"`
	Modified    time.Time `json:"modified"`
	Accessed    time.Time `json:"accessed"`
	Owner       string    `json:"owner"`
	Group       string    `json:"group"`
	Mode        string    `json:"mode"`
}

// printJSON writes one element of the array at a time, so that a listing of any length takes no memory.
func (l *lister) printJSON(it item) error {
	encoded, err := json.Marshal(listed{
		it.Path, it.IsDir, it.size(), it.Layout.Replication, it.Layout.BlockSize, it.Modified, it.accessed(), it.Owner, it.Group, display.Octal(it.Mode),
	})
	if err != nil {
		return err
	}
	lead := ","
	if l.printed == 1 {
		lead = "["
	}
	// JSON lets DEL and the second range of control characters pass.
	l.printf("%s\n  %s", lead, terminal.Replace(string(encoded), func(odd string) string { return fmt.Sprintf(`\u%04x`, []rune(odd)[0]) }))
	return nil
}
