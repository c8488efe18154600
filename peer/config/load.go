package config

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cast"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

const fileFlag = "config"

func (s setting) key() string      { return strings.ReplaceAll(s.name, "-", "_") }
func (s setting) variable() string { return "PEER_" + strings.ToUpper(s.key()) }

// AddFlags adds --config and the flags of a scope.
func AddFlags(flags *pflag.FlagSet, scope Scope) {
	flags.String(fileFlag, "", "YAML `FILE` of settings")
	for _, s := range table {
		if s.scope&scope != 0 {
			flags.String(s.name, s.fallback, s.usage)
			flags.Lookup(s.name).Annotations = map[string][]string{fileFlag: nil}
		}
	}
}

// Defaults returns the settings that hold when nothing is set.
func Defaults() Settings {
	settings, err := resolve(viper.New(), func(setting) string { return "the default" })
	if err != nil {
		panic(err)
	}
	return settings
}

// Load reads the settings for a command whose flags came from AddFlags.
func Load(flags *pflag.FlagSet) (Settings, error) {
	v := viper.New()
	file := cmp.Or(flags.Lookup(fileFlag).Value.String(), os.Getenv("PEER_CONFIG"))
	if file != "" {
		if err := readFile(v, file); err != nil {
			return Settings{}, errs.Invalid.New("%s: %w", file, err)
		}
	}
	v.SetEnvPrefix("PEER")
	v.AutomaticEnv()
	given := map[string]bool{}
	for _, s := range table {
		// A command may have a flag of its own with the name of a setting.
		if flag := flags.Lookup(s.name); flag != nil && flag.Annotations != nil {
			given[s.name] = flag.Changed
			if err := v.BindPFlag(s.key(), flag); err != nil {
				return Settings{}, err
			}
		}
	}
	return resolve(v, func(s setting) string {
		switch {
		case given[s.name]:
			return "--" + s.name
		case os.Getenv(s.variable()) != "":
			return s.variable()
		default:
			return file + ": " + s.key()
		}
	})
}

// readFile refuses a key that it does not know, which would otherwise be a typing mistake that nobody notices.
func readFile(v *viper.Viper, file string) error {
	v.SetConfigFile(file)
	v.SetConfigType("yaml")
	if err := v.ReadInConfig(); err != nil {
		return err
	}
	var known []string
	for _, s := range table {
		known = append(known, s.key())
	}
	for _, key := range v.AllKeys() {
		if !slices.Contains(known, key) {
			return fmt.Errorf("there is no setting %q; the settings are %s", key, strings.Join(known, ", "))
		}
	}
	return nil
}

func resolve(v *viper.Viper, source func(setting) string) (settings Settings, err error) {
	for _, s := range table {
		text := v.GetString(s.key())
		if list, isList := v.Get(s.key()).([]any); isList {
			text = strings.Join(cast.ToStringSlice(list), ",")
		}
		if text = cmp.Or(strings.TrimSpace(text), s.fallback); text == "" {
			continue
		}
		if err := s.parse(&settings, text); err != nil {
			return settings, errs.Invalid.New("%s cannot be %q: %w", source(s), text, err)
		}
	}
	if settings.Cores == 0 {
		settings.Cores = runtime.GOMAXPROCS(0)
	}
	if settings.Memory == 0 {
		total, _ := memlimit.FromSystem()                    // zero if it cannot be told, which gives the least
		if limit, err := memlimit.FromCgroup(); err == nil { // it fails where there is no limit
			total = min(total, limit)
		}
		settings.Memory = max(int64(total/4), minMemory)
	}
	return settings, nil
}

// Secret returns the secret from PEER_SECRET or the secret file, or none if neither is set.
func (s Settings) Secret() (identity.Secret, error) {
	if secret := strings.TrimSpace(os.Getenv("PEER_SECRET")); secret != "" || s.SecretFile == "" {
		return identity.Secret(secret), nil
	}
	return ReadSecret(s.SecretFile)
}

// ReadSecret reads a file that holds a secret, however an editor saved it.
func ReadSecret(file string) (identity.Secret, error) {
	data, err := os.ReadFile(file)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return "", fmt.Errorf("read the secret: %w", err)
	}
	secret := strings.TrimSpace(string(data))
	if secret == "" {
		return "", errs.Invalid.New("the secret file %s is empty", file)
	}
	return identity.Secret(secret), nil
}
