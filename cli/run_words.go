package cli

import (
	"strings"

	"github.com/spf13/pflag"
)

// severalWords marks an option that takes every word up to the next option.
const severalWords = "several words"

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// takeName sets the options before the first other word, and returns that word and those after it.
func (l *jobLine) takeName(words []string) (name string, rest []string, err error) {
	for len(words) > 0 && isOption(words[0]) && err == nil {
		if words[0] == "--" && len(words) > 1 {
			return words[1], append([]string{"--"}, words[2:]...), nil
		}
		words, err = l.takeOption(words)
	}
	if len(words) == 0 || err != nil {
		return "", nil, err
	}
	return words[0], words[1:], nil
}

// takeOptions sets the options among words, and returns the other words. Those include the options that are the job's
// own, if isOwn is given.
func (l *jobLine) takeOptions(words []string, isOwn func(option string) bool) (others []string, err error) {
	for len(words) > 0 && err == nil {
		option, _, _ := strings.Cut(words[0], "=")
		switch flag, _, _ := l.lookUp(words[0]); {
		case words[0] == "--":
			return append(others, words[1:]...), nil
		case !isOption(words[0]) || flag == nil && isOwn != nil && isOwn(option):
			others, words = append(others, words[0]), words[1:]
		default:
			words, err = l.takeOption(words)
		}
	}
	return others, err
}

// lookUp reads an option with one dash or two, whose value may follow an "=", or -DNAME=VALUE.
func (l *jobLine) lookUp(word string) (flag *pflag.Flag, value string, hasValue bool) {
	flags := l.command.Flags()
	if attached, defines := strings.CutPrefix(word, "-D"); defines {
		return flags.ShorthandLookup("D"), attached, attached != ""
	}
	if asksForHelp(word) {
		return flags.Lookup("help"), "", false
	}
	name, value, hasValue := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-"), "-"), "=")
	return flags.Lookup(name), value, hasValue
}

// takeOption sets the option that the words start with, and returns the words that are left.
func (l *jobLine) takeOption(words []string) ([]string, error) {
	word, words := words[0], words[1:]
	flag, value, hasValue := l.lookUp(word)
	switch {
	case flag == nil:
		return nil, usageError{unknownFlag(l.command.Flags(), word)}
	case flag.Name == "help" || flag.Name == "info":
		return nil, pflag.ErrHelp // which Cobra answers with the command's help
	case hasValue:
	case flag.NoOptDefVal != "":
		value = flag.NoOptDefVal
	case len(words) == 0 || l.startsOption(words[0]):
		return nil, misuse("%s needs a value", word)
	default:
		value, words = words[0], words[1:]
	}
	err := l.command.Flags().Set(flag.Name, value)
	for _, several := flag.Annotations[severalWords]; several && err == nil && len(words) > 0 && !isOption(words[0]); words = words[1:] {
		err = flag.Value.Set(words[0])
	}
	if err != nil {
		return nil, usageError{err}
	}
	return words, nil
}

// startsOption tells a missing value, as from an unset variable, from one that begins with a dash.
func (l *jobLine) startsOption(word string) bool {
	flag, _, _ := l.lookUp(word)
	return isOption(word) && flag != nil
}
