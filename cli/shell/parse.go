package shell

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starling/starling/peer/config"
)

// commandLine is what the words after "peer fs" ask for.
type commandLine struct {
	command  command
	action   action
	flags    *pflag.FlagSet
	generic  *generic
	help     *bool
	operands []string
}

// commonFlags are those of every command, which may also stand before its name.
func commonFlags() commandLine {
	line := commandLine{flags: pflag.NewFlagSet("fs", pflag.ContinueOnError)}
	line.generic = addGenericFlags(line.flags)
	line.help = line.flags.Bool("help", false, "describe the command")
	config.AddFlags(line.flags, config.ForClient)
	return line
}

// parse reads the words itself, since pflag knows neither long flags with one dash nor Hadoop's messages. It takes
// flags anywhere before a "--".
func parse(words []string) (line commandLine, err error) {
	line = commonFlags()
	for line.action == nil {
		if len(words) == 0 {
			return line, misuse("No command given")
		}
		word := words[0]
		if word == "--help" || word == "-h" {
			word = "help"
		}
		if c, found := lookUp(word); found {
			line.command, line.action, words = c, c.define(line.flags), words[1:]
		} else if words, err = line.takeFlag(words); errors.Is(err, errNoFlag) {
			return line, advised(misuse("%s: Unknown command", word), suggestCommand(word))
		} else if err != nil {
			return line, err
		}
	}
	for len(words) > 0 {
		word := words[0]
		if word == "--" {
			line.operands = append(line.operands, words[1:]...)
			break
		}
		switch words, err = line.takeFlag(words); {
		case errors.Is(err, errNoFlag) && (line.command.dashed || !isFlag(word)):
			line.operands, words = append(line.operands, word), words[1:]
		case errors.Is(err, errNoFlag):
			return line, misuse("Illegal option %s", word)
		case err != nil:
			return line, err
		}
	}
	switch c, count := line.command, len(line.operands); {
	case *line.help:
		line.action, line.operands = help, c.names
	case count < c.least:
		return line, misuse("Not enough arguments: expected %d but got %d", c.least, count)
	case count > c.most:
		return line, misuse("Too many arguments: expected %d but got %d", c.most, count)
	}
	return line, nil
}

// addHabitualFlag accepts a flag of the Unix command of the same name, which asks for what this one always does.
func addHabitualFlag(flags *pflag.FlagSet, name, letter string) {
	flags.BoolP(name, letter, false, "")
	flags.Lookup(name).Hidden = true
}

var errNoFlag = errors.New("no such flag")

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

// setting is a flag as it was typed, with the value that was in the same word, if one was.
type setting struct {
	flag  *pflag.Flag
	value *string
}

// takeFlag sets the flags in the first word, and returns the words that are left.
func (line commandLine) takeFlag(words []string) ([]string, error) {
	settings := line.split(words[0])
	if settings == nil {
		return words, errNoFlag
	}
	word, words := words[0], words[1:]
	for _, s := range settings {
		value := s.flag.NoOptDefVal
		_, optional := s.flag.Annotations[optionalValue]
		switch {
		case s.value != nil:
			value = *s.value
		case optional && len(words) > 1 && !isFlag(words[0]), !optional && value == "" && len(words) > 0:
			value, words = words[0], words[1:]
		case value == "":
			return nil, misuse("Option %s needs a value", word)
		}
		if err := line.flags.Set(s.flag.Name, value); err != nil {
			return nil, usageError{err}
		}
	}
	return words, nil
}

// optionalValue marks a flag that takes the next word, unless that is a flag or the last.
const optionalValue = "optional value"

// split reads -name, --name, --name=value or a run of letters, the last of which may have its value attached.
func (line commandLine) split(word string) (settings []setting) {
	if !isFlag(word) {
		return nil
	}
	name, value, valued := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
	if flag := line.flags.Lookup(name); flag != nil && valued {
		return []setting{{flag, &value}}
	} else if flag != nil {
		return []setting{{flag, nil}}
	}
	for letters := word[1:]; letters != ""; {
		flag := line.flags.ShorthandLookup(letters[:1])
		if letters = letters[1:]; flag == nil {
			return nil
		}
		if letters != "" && takesAttached(flag, letters) {
			return append(settings, setting{flag, &letters})
		}
		settings = append(settings, setting{flag, nil})
	}
	return settings
}

// attachedLetters marks a flag whose value, if it has one, is attached and made of the letters in the annotation.
const attachedLetters = "attached letters"

func takesAttached(flag *pflag.Flag, rest string) bool {
	if letters := flag.Annotations[attachedLetters]; letters != nil {
		return strings.Trim(rest, letters[0]) == ""
	}
	return flag.NoOptDefVal == ""
}
