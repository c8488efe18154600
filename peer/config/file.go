package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/starling/starling/jobs/textfile"
)

// maxFile is far more than any settings or secret.
const maxFile = 1 << 20

// readFile returns the values of a YAML file by their keys, each as a flag would have it.
func readFile(file string) (map[string]string, error) {
	path, err := parsePath(file)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, err
	}
	return parseFile(text)
}

// parseFile refuses all that it would otherwise have to pass over, since nobody would notice that mistake.
func parseFile(text []byte) (map[string]string, error) {
	if err := checkPasted(text); err != nil {
		return nil, err
	}
	pairs, err := readPairs(text)
	if err != nil {
		return nil, err
	}
	values, lines := map[string]string{}, map[string]int{}
	for pair := range slices.Chunk(pairs, 2) {
		key, line := pair[0].Value, pair[0].Line
		s, found := settingNamed(key)
		switch {
		case !found:
			return nil, fmt.Errorf("line %d: there is no setting %.100q; %s", line, key, suggest(key, setting.key))
		case lines[s.key()] > 0:
			return nil, fmt.Errorf("line %d: %s is already set in line %d", line, s.key(), lines[s.key()])
		}
		value, err := asTyped(pair[1], slices.Contains(lists, s.name))
		if err != nil {
			return nil, fmt.Errorf("line %d: %s %w", line, s.key(), err)
		}
		if err := s.check(s.key(), value); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		values[s.key()], lines[s.key()] = value, line
	}
	return values, nil
}

// pasted is what comes along from a web page or a word processor. YAML takes it for part of a name or a value.
var pasted = []struct {
	form   *regexp.Regexp
	remedy string
}{
	{regexp.MustCompile("^\\s*(```|~~~)"), "a Markdown code fence; delete the line"},
	{regexp.MustCompile(`([^ \P{Zs}])`), "a no-break or other special space; type a plain one"},
	{regexp.MustCompile(`([\x{AD}\x{200B}\x{2060}\x{FEFF}])`), "an invisible character; type the line again"},
	{regexp.MustCompile(`(?:^|[\s\[,])([“”„‘’])`), "a curly quote; type a straight one"},
}

var comment = regexp.MustCompile(`(^|\s)#.*`)

func checkPasted(text []byte) error {
	number := 0
	for line := range bytes.Lines(text) {
		number, line = number+1, comment.ReplaceAll(line, nil)
		for _, p := range pasted {
			if found := p.form.FindSubmatch(line); found != nil {
				return fmt.Errorf("line %d: %+q is %s", number, found[1], p.remedy)
			}
		}
	}
	return nil
}

const layout = `write each setting on a line of its own, not indented, as "key: value", and quote a value that starts with a symbol`

// readPairs returns each key followed by its value.
func readPairs(text []byte) (pairs []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return pairs, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s; %s", strings.TrimPrefix(err.Error(), "yaml: "), layout)
		}
		switch root := document.Content[0]; {
		case isBlank(root):
		case pairs != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here; delete the line of ---", document.Line)
		case root.Kind != yaml.MappingNode:
			return nil, fmt.Errorf("line %d: %s", root.Line, layout)
		default:
			pairs = root.Content
		}
	}
}

func isBlank(node *yaml.Node) bool {
	return node.Tag == "!!null" && node.Anchor == "" && node.Style&yaml.TaggedStyle == 0
}

// asTyped gives a list commas, and keeps the zone 1.10 from becoming the number 1.1. Its errors follow the key.
func asTyped(node *yaml.Node, mayBeList bool) (string, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch {
	case isBlank(node):
		return "", nil
	case node.Kind == yaml.MappingNode:
		return "", errors.New("has keys under it, and no setting does; " + layout)
	case node.Kind == yaml.SequenceNode && !mayBeList:
		return "", errors.New("has a list where one value belongs")
	case node.Kind == yaml.SequenceNode:
		var items []string
		for size := 0; len(items) < len(node.Content); {
			item, err := asTyped(node.Content[len(items)], false)
			if err != nil {
				return "", err
			}
			if items, size = append(items, item), size+len(item); size > maxFile { // which takes aliases
				return "", fmt.Errorf("is over the limit of %d MiB", maxFile>>20)
			}
		}
		return strings.Join(items, ","), nil
	case node.Value == "" && (node.Anchor != "" || node.Style&yaml.TaggedStyle != 0):
		return "", errors.New("has a value that starts with ! or &, which YAML does not take for text; quote it")
	}
	return node.Value, nil
}
