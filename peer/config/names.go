package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/starling/starling/peer/spelling"
)

const variablePrefix = "PEER_"

func (s setting) key() string      { return strings.ReplaceAll(s.name, "-", "_") }
func (s setting) variable() string { return variablePrefix + strings.ToUpper(s.key()) }

// otherVariables are read too, and are not settings.
var otherVariables = []string{"PEER_CONFIG", "PEER_SECRET", "PEER_TOKEN"}

var separators = strings.NewReplacer("_", "", "-", "")

func folded(name string) string { return separators.Replace(strings.ToLower(name)) }

// settingNamed takes block_size, block-size and blockSize alike.
func settingNamed(key string) (setting, bool) {
	i := slices.IndexFunc(table, func(s setting) bool { return folded(s.name) == folded(key) })
	if i < 0 {
		return setting{}, false
	}
	return table[i], true
}

// suggest names what a mistyped name is near to, or else all that there is.
func suggest(typed string, spell func(setting) string, others ...string) string {
	names := slices.Clone(others)
	for _, s := range table {
		names = append(names, spell(s))
	}
	if near := spelling.Nearest(typed, names); near != "" {
		return "did you mean " + near + "?"
	}
	return "there are " + strings.Join(names, ", ")
}

// serviceLink matches the variables that Kubernetes gives every container if a service's name starts with "peer".
var serviceLink = regexp.MustCompile(`^\w+_(SERVICE_(HOST|PORT)|PORT_\d+_|PORT=\w+://)`)

// checkVariables refuses a variable that was meant for a peer and would have no effect, even if a flag overrides it.
func checkVariables() error {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		key, ours := strings.CutPrefix(strings.ToUpper(name), variablePrefix)
		s, isSetting := settingNamed(key)
		switch {
		case !ours || value == "" || slices.Contains(otherVariables, name) || serviceLink.MatchString(variable):
		case isSetting && name == s.variable():
			if err := s.check(name, value); err != nil {
				return err
			}
		case isSetting || strings.HasPrefix(name, variablePrefix) || slices.Contains(otherVariables, variablePrefix+key):
			return fmt.Errorf("there is no variable %.100s; %s", name, suggest(name, setting.variable, otherVariables...))
		}
	}
	return nil
}
