package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// asTyped is a value as a flag would have it: a list has commas, and the zone 1.10 does not become the number 1.1.
type asTyped string

func (t *asTyped) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode {
		return node.Decode((*string)(t))
	}
	var list []string
	err := node.Decode(&list)
	*t = asTyped(strings.Join(list, ","))
	return err
}

// readFile refuses a key that it does not know, which would otherwise be a typing mistake that nobody notices.
func readFile(v *viper.Viper, file string) error {
	path, err := parsePath(file)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return errors.Unwrap(err) // the caller names the file
	}
	var typed map[string]asTyped
	if err := yaml.Unmarshal(text, &typed); err != nil {
		if mistakes, ok := errors.AsType[*yaml.TypeError](err); ok {
			return fmt.Errorf("%s; write each setting once, as \"key: value\"", mistakes.Errors[0])
		}
		return err
	}
	var known []string
	for _, s := range table {
		known = append(known, s.key())
	}
	values := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		if !slices.Contains(known, strings.ToLower(key)) {
			return fmt.Errorf("there is no setting %q; the settings are %s", key, strings.Join(known, ", "))
		}
		values[key] = string(typed[key])
	}
	return v.MergeConfigMap(values)
}
