package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/shell"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/peer/spelling"
)

// explainMistakes has a command, and those under it, answer a wrong command line with what would be right.
func explainMistakes(command *cobra.Command) {
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
			return unknownFlag(command.Flags(), "--"+unknown.GetSpecifiedName())
		}
		return err
	})
	if check := command.Args; check != nil && !command.HasSubCommands() {
		command.Args = func(command *cobra.Command, args []string) error {
			if check(command, args) != nil {
				return fmt.Errorf("usage: %s", command.UseLine())
			}
			return nil
		}
	}
	for _, inner := range command.Commands() {
		explainMistakes(inner)
	}
}

func didYouMean(err error, near string) error {
	if near == "" {
		return err
	}
	return fmt.Errorf("%w; did you mean %s?", err, near)
}

// unknownFlag leaves out any value, which may be a secret.
func unknownFlag(flags *pflag.FlagSet, word string) error {
	word, _, _ = strings.Cut(word, "=")
	err, name := fmt.Errorf("unknown flag: %s", word), strings.TrimLeft(word, "-")
	if name == "secret" || name == "token" {
		return fmt.Errorf("%w; set PEER_%s, since other users of this machine can see a command's arguments", err, strings.ToUpper(name))
	}
	var known []string
	dashes := strings.TrimSuffix(word, name)
	flags.VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	if near := spelling.Nearest(name, known); near != "" {
		return didYouMean(err, dashes+strings.ReplaceAll(near, " or ", " or "+dashes))
	}
	return err
}

// refuseUnknown is for the words after a command that only holds others.
func refuseUnknown(command *cobra.Command, args []string) error {
	err := cobra.NoArgs(command, args)
	if err == nil {
		return nil
	}
	word := args[0]
	if !command.HasParent() {
		job, _, _ := command.Find([]string{"job"})
		switch _, isJob := builtin.Registry()[word]; {
		case word == "stop":
			return fmt.Errorf("%w; a peer stops on Ctrl-C or SIGTERM", err)
		case word == "start":
			return didYouMean(err, "join")
		case shell.Has(word):
			return didYouMean(err, "'peer fs "+word+"'")
		case isJob:
			return didYouMean(err, "'peer run "+word+"'")
		case slices.Contains(commandNames(job), word):
			return didYouMean(err, "'peer job "+word+"'")
		}
	}
	if word == "ls" {
		word = "list"
	}
	return didYouMean(err, spelling.Nearest(word, commandNames(command)))
}

func commandNames(parent *cobra.Command) (names []string) {
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	return names
}
