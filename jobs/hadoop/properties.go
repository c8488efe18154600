package hadoop

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Define sets a property under its current name.
func Define(settings map[string]string, name, value string) {
	settings[string(Current(strings.TrimSpace(name)))] = value
}

var reference = regexp.MustCompile(`\$\{[^}$ ]+\}`)

// maxSubstitutions is Hadoop's bound for one value. It stops a property that refers to itself.
const maxSubstitutions = 20

// Expand replaces each ${NAME} in the values with that setting, if there is one.
func Expand(settings map[string]string) {
	typed := maps.Clone(settings)
	for name, value := range typed {
		left := maxSubstitutions
		var expand func(string) string
		expand = func(text string) string {
			return reference.ReplaceAllStringFunc(text, func(match string) string {
				other := string(Current(match[2 : len(match)-1]))
				if _, defined := typed[other]; !defined || other == name || left == 0 {
					return match
				}
				left--
				return expand(typed[other])
			})
		}
		settings[name] = expand(value)
	}
}

// Properties reads a job's settings. A value that cannot be used gives the default, and is kept for Err.
type Properties struct {
	settings map[string]string
	err      error
}

// Read returns the properties among settings, which may have old names.
func Read(settings map[string]string) *Properties { return &Properties{settings: settings} }

// Err returns the first fault found so far.
func (p *Properties) Err() error { return p.err }

// Fail notes a fault, if err is one.
func (p *Properties) Fail(err error) { p.err = cmp.Or(p.err, err) }

// Refuse notes that a property's value cannot be used.
func (p *Properties) Refuse(name Property, reason string) {
	p.Fail(fmt.Errorf("%s cannot be %.200q: %s", name, p.Text(name, ""), reason))
}

// Lookup returns a value as it was given. An empty one is not set, since it would not reach Hadoop's tasks.
func (p *Properties) Lookup(name Property) (value string, isSet bool) {
	for _, name := range name.Names() {
		if value = p.settings[name]; value != "" {
			return value, true
		}
	}
	return "", false
}

// Text is Lookup with a default.
func (p *Properties) Text(name Property, otherwise string) string {
	if value, isSet := p.Lookup(name); isSet {
		return value
	}
	return otherwise
}

// maxSeparator keeps a record of many fields from being mostly separators.
const maxSeparator = 256

// Separator returns a separator, which is a tab by default.
func (p *Properties) Separator(name Property) string {
	text := p.Text(name, "\t")
	if len(text) > maxSeparator {
		p.Refuse(name, fmt.Sprintf("a separator has at most %d bytes", maxSeparator))
	}
	return text
}

// Int returns a whole number from least to most.
func (p *Properties) Int(name Property, otherwise, least, most int) int {
	text, isSet := p.Lookup(name)
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err == nil && least <= number && number <= most {
		return number
	}
	if isSet {
		p.Refuse(name, fmt.Sprintf("it must be a whole number from %d to %d", least, most))
	}
	return otherwise
}

// Bool gives the default for anything but true and false, as Hadoop does.
func (p *Properties) Bool(name Property, otherwise bool) bool {
	return strings.EqualFold(strings.TrimSpace(p.Text(name, "")), strconv.FormatBool(!otherwise)) != otherwise
}

// Class is the name of one of Hadoop's own classes, without its package.
type Class string

// Class returns the class that a property names, which must be among those supported. It is empty if there is none.
func (p *Properties) Class(name Property, supported ...Class) Class {
	full := strings.TrimSpace(p.Text(name, ""))
	dot := strings.LastIndexByte(full, '.')
	class := Class(full[dot+1:])
	if full == "" || slices.Contains(supported, class) && (dot < 0 || strings.HasPrefix(full, "org.apache.hadoop.")) {
		return class
	}
	p.Fail(fmt.Errorf("the class %s is not supported, since Starling runs no Java; %s can be one of %v. %s", full, name, supported, Alternatives))
	return ""
}

// Alternatives is what to tell someone who has brought Java code.
const Alternatives = "Write the job as commands for Streaming, or in Go with the package jobs"
