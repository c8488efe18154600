package config

import (
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/jobs/share"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
)

// TestMain keeps the user's own settings out.
func TestMain(m *testing.M) {
	os.Clearenv()
	m.Run()
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	ringtest.Must(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func load(args ...string) (Settings, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags, ForClient|ForPeer|ForTasks)
	if err := flags.Parse(args); err != nil {
		return Settings{}, err
	}
	return Load(flags)
}

func mustLoad(t *testing.T, args ...string) Settings {
	t.Helper()
	settings, err := load(args...)
	ringtest.Must(t, err)
	if fromFile := slices.Contains(args, "--config") || os.Getenv("PEER_CONFIG") != ""; fromFile != filepath.IsAbs(settings.File) {
		t.Errorf("the settings say that they were read from %q", settings.File)
	}
	settings.File = "" // so that those of different files can be compared
	return settings
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got %v", part, err)
		}
	}
}

func TestPrecedence(t *testing.T) {
	t.Setenv("PEER_CONFIG", writeFile(t, "shards: 1\ncores: 1\nreplication: 1\n"))
	t.Setenv("PEER_CORES", "2")
	t.Setenv("PEER_REPLICATION", "2")
	want := Defaults()
	want.Shards, want.Cores, want.Layout.Replication = 1, 2, 4
	if got := mustLoad(t, "--replication", "4"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := mustLoad(t, "--config", writeFile(t, "shards: 5")).Shards; got != 5 {
		t.Errorf("%d shards: --config did not win over PEER_CONFIG", got)
	}
}

func TestACommandsOwnFlagIsNoSetting(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("replication", "", "")
	AddFlags(flags, ForClient)
	ringtest.Must(t, flags.Parse([]string{"--replication", "1"}))
	if got, err := Load(flags); err != nil || got.Layout != block.DefaultLayout {
		t.Errorf("got %+v, %v", got.Layout, err)
	}
}

func TestExampleHasEverySettingAtItsDefault(t *testing.T) {
	const example = "../../config.example.yaml"
	text, err := os.ReadFile(example)
	ringtest.Must(t, err)
	for _, s := range table {
		if line := strings.TrimSpace(s.key() + ": " + s.fallback); !regexp.MustCompile("(?m)^" + regexp.QuoteMeta(line) + "$").Match(text) {
			t.Errorf("the example lacks the line %q", line)
		}
	}
	if got := mustLoad(t, "--config", example); !reflect.DeepEqual(got, Defaults()) {
		t.Errorf("got %+v, want %+v", got, Defaults())
	}
}

func TestSpellings(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	want := Defaults()
	want.Memory, want.Data, want.Zone = 1536<<20, "/home/ann/my data", "01"
	want.Listen, want.HTTP = netip.MustParseAddrPort("0.0.0.0:7000"), netip.MustParseAddrPort("127.0.0.1:9870")
	want.Addr = []identity.Address{"one:7946", "two:7000", "[::1]:7946"}
	for _, text := range []string{
		"memory: 1.5GiB\ndata: ~/my data\nzone: '01'\nlisten: 0.0.0.0:7000\nhttp: 127.0.0.1:9870\naddr: one, two:7000, ::1\n",
		"memory: 1536m\ndata: ~/my data/\nzone: 01\nlisten: ':7000'\nhttp: localhost\naddr: [one, 'two:7000', '[::1]']\n",
		"---\nmemory: 1.5 Gi\ndata: ~/my data\nzone: 01 # \u00a0\nlisten: :7000\nHTTP: localhost\nblockSize: 64m\nlog-level: info\naddr: one,two:7000,::1\n---\n",
		"\ufeffMemory: 1610612736\r\ndata: /home/ann/my data\r\nzone: 01\r\nlisten: :7000\r\nhttp: 127.0.0.1\r\naddr:\r\n- one\r\n- two:7000\r\n- ::1",
	} {
		if got := mustLoad(t, "--config", writeFile(t, text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, not %+v", text, got, want)
		}
	}
}

func TestQueues(t *testing.T) {
	for _, text := range []string{"queues: etl=3, adhoc=1", "queues: [etl=3, adhoc=1]"} {
		if got := mustLoad(t, "--config", writeFile(t, text)).Queues; !maps.Equal(got, share.Weights{"etl": 3, "adhoc": 1}) {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func TestBadValuesNameTheirSource(t *testing.T) {
	for _, bad := range []struct{ name, value, reason string }{
		{"addr", "host:port", "not HOST or HOST:PORT"},
		{"addr", "http://host", "not HOST or HOST:PORT"},
		{"listen", "7946", "not IP or IP:PORT"},
		{"listen", "127.0.0.1:70000", "not IP or IP:PORT"},
		{"shards", "65", "from 1 to 64"},
		{"cores", "1.5", "whole number"},
		{"cores", "4097", "from 1 to 4096"},
		{"replication", "0", "from 1 to 16"},
		{"memory", "512", "at least 64MiB"},
		{"memory", "1,5g", "not a size"},
		{"block-size", "3GiB", "at most 2GiB"},
		{"block-size", "63KiB", "at least 64KiB"},
		{"repair-after", "120", "not a duration"},
		{"delete-grace", "-1s", "not a duration"},
		{"queues", "etl=3,etl=1", "each queue once"},
		{"queues", "etl", "with a weight"},
		{"queues", "etl=10001", "from 1 to 10000"},
		{"history", "7", "not a duration"},
		{"log-level", "loud", "debug, info, warn or error"},
	} {
		t.Run(bad.name+"="+bad.value, func(t *testing.T) {
			s := setting{name: bad.name}
			_, err := load("--"+bad.name, bad.value)
			wantError(t, err, "--"+bad.name, bad.value, bad.reason)
			file := writeFile(t, s.key()+": "+bad.value)
			_, err = load("--config", file)
			wantError(t, err, file+": line 1: "+s.key(), bad.value, bad.reason)
			t.Setenv(s.variable(), bad.value)
			_, err = load()
			wantError(t, err, s.variable(), bad.value, bad.reason)
		})
	}
}

func TestBadFiles(t *testing.T) {
	for text, reason := range map[string]string{
		"memroy: 1g":                   `line 1: there is no setting "memroy"; did you mean memory?`,
		"secret: hunter2":              `there is no setting "secret"; did you mean secret_file?`,
		"password: hush":               `there is no setting "password"; there are addr, secret_file,`,
		"peer:\n  cores: 1":            `there is no setting "peer"`,
		"cores: 1\ncores: 2":           "line 2: cores is already set in line 1",
		"cores: 1\nCores: 2":           "line 2: cores is already set in line 1",
		"cores: 1\n---\nzone: a":       "line 2: a second YAML document",
		"cores:1":                      `line 1: write each setting`,
		"data: [a, b]":                 "data has a list where one value belongs",
		"addr: &a [*a]":                "addr has a list where one value belongs",
		"memory: !2g":                  "memory has a value that starts with ! or &",
		"memory: &2g":                  "memory has a value that starts with ! or &",
		"s3_read: *=s3://b/":           "quote a value that starts with a symbol",
		"# a\u00a0b\ncores:\u00a01":    `line 2: "\u00a0" is a no-break`,
		"zone: a\u200b":                "invisible character",
		"zone: “a”":                    "curly quote",
		"```yaml\ncores: 1\n```":       "line 1: \"```\" is a Markdown code fence",
		strings.Repeat("#", maxFile+1): "over the limit of 1 MiB",
		"zone: &z " + strings.Repeat("a", 1<<16) + "\naddr: [" + strings.Repeat("*z,", 1<<10) + "]": "addr is over the limit of 1 MiB",
		"cores: 1\n\tzone: a":  "line 2",
		"cores = 1":            "line 1",
		"zone:\n  name: north": "line 1: zone has keys under it",
	} {
		file := writeFile(t, text)
		_, err := load("--config", file)
		wantError(t, err, file, reason)
	}
	_, err := load("--config", "missing.yaml")
	wantError(t, err, "missing.yaml: no such file")
}

func TestMistypedVariablesAreNamed(t *testing.T) {
	for variable, reason := range map[string]string{
		"PEER_MEMROY=1g":    "there is no variable PEER_MEMROY; did you mean PEER_MEMORY?",
		"PEER_BLOCKSIZE=1m": "did you mean PEER_BLOCK_SIZE?",
		"peer_memory=1g":    "did you mean PEER_MEMORY?",
		"peer_token=hush":   "did you mean PEER_TOKEN?",
		"PEER_SECRT=hush":   "did you mean PEER_SECRET",
		"PEER_PORT=7000":    "there are PEER_CONFIG,",
		"PEER_CORES=many":   `PEER_CORES cannot be "many"`, // although the flag overrides it
	} {
		t.Run(variable, func(t *testing.T) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
			_, err := load("--cores", "1")
			if wantError(t, err, reason); err != nil && strings.Contains(err.Error(), "hush") {
				t.Errorf("the error gives a secret away: %v", err)
			}
		})
	}
	for name, value := range map[string]string{
		"PEER_PORT": "tcp://127.0.0.1:7946", "PEER_1_SERVICE_HOST": "127.0.0.1", "PEER_PORT_7946_TCP_PROTO": "tcp", "peer_name": "a", "PEER_GONE": "",
	} {
		t.Setenv(name, value)
	}
	mustLoad(t)
}

func TestSizes(t *testing.T) {
	for _, text := range []string{"2g", "2G", "2GB", "2 GiB", "2Gi", "2048m", "2147483648", "2147483648 B", ".001953125t"} {
		if size, err := ParseSize(text, 0); size != 2<<30 || err != nil {
			t.Errorf("%q gives %d, %v", text, size, err)
		}
	}
	for _, text := range []string{"", "g", "-1", "1.000", "1,000", "NaN g", "Inf g", "0x1p30", "1e30", "8e", "2 gigs", "2ib"} {
		if size, err := ParseSize(text, 0); err == nil {
			t.Errorf("%q gives %d", text, size)
		}
	}
}

func TestSecret(t *testing.T) {
	for _, saved := range []string{"ab", "ab\n", "\ufeffab\r\n", "\xff\xfea\x00b\x00\n\x00"} {
		if got, err := (Settings{SecretFile: writeFile(t, saved)}).Secret(); got != "ab" || err != nil {
			t.Errorf("%q reads as %q, %v", saved, got, err)
		}
	}
	_, err := Settings{SecretFile: writeFile(t, strings.Repeat("s", 1<<20+1))}.Secret()
	wantError(t, err, "over the limit of 1 MiB")
	blank := Settings{SecretFile: writeFile(t, "\n")}
	_, err = blank.Secret()
	wantError(t, err, "is empty")
	t.Setenv("PEER_SECRET", "cd")
	if got, err := blank.Secret(); got != "cd" || err != nil {
		t.Errorf("PEER_SECRET did not win: %q, %v", got, err)
	}
}

func TestReachable(t *testing.T) {
	for want, flags := range map[string][]string{
		"127.0.0.2:7000": nil,
		"127.0.0.3:7000": {"--advertise", "127.0.0.3"},
		"127.0.0.3:8000": {"--advertise", "127.0.0.3:8000"},
	} {
		got, err := mustLoad(t, slices.Concat([]string{"--listen", "127.0.0.2:7000"}, flags)...).Reachable(nil)
		if got.String() != want || err != nil {
			t.Errorf("%v gives %s, %v; want %s", flags, got, err, want)
		}
	}
	if got, err := Defaults().Reachable(nil); err != nil || got.Addr().IsUnspecified() || got.Port() != DefaultPort {
		t.Errorf("the default is %s, %v", got, err)
	}
	_, err := mustLoad(t, "--advertise", "0.0.0.0").Reachable(nil)
	wantError(t, err, "--advertise needs an address that other peers can dial")
}
