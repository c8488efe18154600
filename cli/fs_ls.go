package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/client"
)

// listed is an entry as ls --json prints it.
type listed struct {
	Path        string    `json:"path"`
	IsDir       bool      `json:"is_dir"`
	Size        int64     `json:"size"`
	Replication int       `json:"replication"`
	BlockSize   int64     `json:"block_size"`
	Modified    time.Time `json:"modified"`
}

type lister struct {
	*shell
	recursive, asJSON, human, itself bool
	out                              *bufio.Writer
	count                            int
}

func lsCommand() *cobra.Command {
	command := &cobra.Command{Use: "ls [PATH...]", Short: "List files: kind, copies, size, time and path"}
	var l lister
	flags := command.Flags()
	flags.BoolVarP(&l.recursive, "recursive", "R", false, "list subdirectories too")
	flags.BoolVarP(&l.itself, "directory", "d", false, "list a directory itself, not what it holds")
	flags.BoolVarP(&l.human, "human", "h", false, "print sizes with units")
	flags.BoolVar(&l.asJSON, "json", false, "print JSON")
	flags.Bool("help", false, "help for ls") // without the usual -h
	return fsAction(command, func(s *shell, args []string) error {
		if len(args) == 0 {
			args = []string{home()}
			if err := s.makeHomeFor(home()); err != nil {
				return err
			}
		}
		l.shell, l.out = s, bufio.NewWriter(command.OutOrStdout())
		err := s.each(args, func(match client.Match) error {
			if match.IsDir && !l.itself {
				return l.list(match.Path)
			}
			return l.print(match)
		})
		if l.asJSON && l.count > 0 {
			fmt.Fprintln(l.out, "\n]")
		} else if l.asJSON && err == nil {
			fmt.Fprintln(l.out, "[]")
		}
		return errors.Join(err, l.out.Flush())
	})
}

func (l *lister) list(dir string) error {
	for info, err := range l.List(l.ctx, dir) {
		entry := client.Match{Path: path.Join(dir, info.Name), Info: info}
		if err == nil {
			err = l.print(entry)
		}
		if err == nil && info.IsDir && l.recursive {
			err = l.note(l.list(entry.Path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// print writes one entry at a time, JSON too, so that a listing of any length takes no memory.
func (l *lister) print(entry client.Match) error {
	if l.count++; l.asJSON {
		encoded, err := json.Marshal(listed{entry.Path, entry.IsDir, entry.Content.Size(), entry.Layout.Replication, entry.Layout.BlockSize, entry.Modified})
		if err != nil {
			return err
		}
		lead := ","
		if l.count == 1 {
			lead = "["
		}
		_, err = fmt.Fprintf(l.out, "%s\n  %s", lead, encoded)
		return err
	}
	kind, copies, length := "-", strconv.Itoa(entry.Layout.Replication), strconv.FormatInt(entry.Content.Size(), 10)
	if entry.IsDir {
		kind, copies = "d", "-"
	}
	if l.human {
		length = size(entry.Content.Size())
	}
	_, err := fmt.Fprintf(l.out, "%s %3s %12s %s %s\n", kind, copies, length, entry.Modified.Local().Format(timeLayout), printable(entry.Path))
	return err
}
