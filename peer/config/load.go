package config

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/starling/starling/jobs/textfile"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

const fileFlag = "config"

// AddFlags adds --config and the flags of a scope.
func AddFlags(flags *pflag.FlagSet, scope Scope) {
	flags.String(fileFlag, "", "YAML `FILE` of settings")
	for _, s := range table {
		if s.scope&scope != 0 {
			flags.Var(&flagValue{s, s.fallback}, s.name, s.usage)
		}
	}
}

// flagValue checks a flag while the command line is read, so that a bad one is a mistake of usage like any other.
type flagValue struct {
	setting setting
	text    string
}

func (f *flagValue) String() string { return f.text }
func (f *flagValue) Type() string   { return "string" }

func (f *flagValue) Set(text string) error {
	f.text = text
	return f.setting.apply(&Settings{}, text)
}

// apply takes an empty text for the default.
func (s setting) apply(settings *Settings, text string) error {
	if text = cmp.Or(strings.TrimSpace(text), s.fallback); text == "" {
		return nil
	}
	return s.parse(settings, text)
}

// check names the source of a value that the setting cannot have.
func (s setting) check(source, text string) error {
	if err := s.apply(&Settings{}, text); err != nil {
		return fmt.Errorf("%s cannot be %.200q: %w", source, text, err)
	}
	return nil
}

// Defaults returns the settings that hold when nothing is set.
func Defaults() Settings {
	settings, err := resolve(viper.New())
	if err != nil {
		panic(err)
	}
	return settings
}

// Load reads the settings for a command whose flags came from AddFlags.
func Load(flags *pflag.FlagSet) (Settings, error) {
	if err := checkVariables(); err != nil {
		return Settings{}, errs.Invalid.New("%w", err)
	}
	v := viper.New()
	file := cmp.Or(flags.Lookup(fileFlag).Value.String(), os.Getenv("PEER_CONFIG"))
	if file != "" {
		values, err := readFile(file)
		if err != nil {
			return Settings{}, errs.Invalid.New("%s: %w", file, err)
		}
		for key, value := range values {
			v.SetDefault(key, value)
		}
	}
	v.SetEnvPrefix("PEER")
	v.AutomaticEnv()
	flags.VisitAll(func(flag *pflag.Flag) {
		// A command may have a flag of its own with the name of a setting.
		if value, ours := flag.Value.(*flagValue); ours && flag.Changed {
			v.Set(value.setting.key(), value.text)
		}
	})
	settings, err := resolve(v)
	if file != "" && err == nil {
		settings.File, err = parsePath(file)
	}
	return settings, err
}

func resolve(v *viper.Viper) (settings Settings, err error) {
	for _, s := range table {
		if err := s.apply(&settings, v.GetString(s.key())); err != nil {
			return settings, errs.Invalid.New("%s: %w", s.key(), err)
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
	data, err := textfile.Read(file, maxFile)
	if err != nil {
		return "", fmt.Errorf("read the secret: %s: %w", file, err)
	}
	secret := strings.TrimSpace(string(data))
	if secret == "" {
		return "", errs.Invalid.New("the secret file %s is empty", file)
	}
	return identity.Secret(secret), nil
}
