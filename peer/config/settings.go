// Package config reads a peer's settings. A flag, a PEER_ variable and a key of the YAML file name the same
// setting, in that order of precedence.
package config

import (
	"errors"
	"log/slog"
	"net/netip"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/jobs/mount"
	"github.com/starling/starling/jobs/share"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/placement"
)

// DefaultPort is that of a peer's address that names none.
const DefaultPort = 7946

// DefaultHTTP is on loopback, and on the port that Hadoop's clients expect.
var DefaultHTTP = netip.MustParseAddrPort("127.0.0.1:9870")

// Settings are described in the table below, and for users in config.example.yaml.
type Settings struct {
	File       string // that they were read from, if any
	Addr       []identity.Address
	SecretFile string
	Data       string // empty for the default directory

	Listen    netip.AddrPort
	Advertise netip.AddrPort // zero if it is to be worked out
	HTTP      netip.AddrPort // zero for the default
	Zone      placement.Zone
	Shards    int

	HTTPAlwaysTLS     bool
	HTTPCert, HTTPKey string
	HTTPNames         []string

	Memory    int64
	Cores     int
	Queues    share.Weights
	TaskPaths []string
	History   time.Duration
	S3        mount.Policy

	Layout      block.Layout
	Reserve     int64
	RepairAfter time.Duration
	RepairRate  int64
	ScrubRate   int64
	DeleteGrace time.Duration
	Trash       time.Duration
	LogLevel    slog.Level
	LogJSON     bool
}

// Scope is the commands that have a flag for a setting.
type Scope uint8

// The scopes.
const (
	ForClient Scope = 1 << iota
	ForPeer
	ForTasks
)

type setting struct {
	name     string // as a flag; the key and the variable have underscores
	scope    Scope
	fallback string
	usage    string // the word in backquotes names the value
	parse    func(*Settings, string) error
}

// minMemory is what a peer needs beside one task of the smallest useful size.
const minMemory = 64 << 20

// lists are the settings that take several values.
var lists = []string{"addr", "http-names", "queues", "task-paths", "s3-read", "s3-write", "s3-endpoints"}

var table = []setting{
	{"addr", ForClient, "", "`HOST:PORT` of any peer, or of several with commas (default: a peer on this machine)",
		func(s *Settings, text string) (err error) { s.Addr, err = ParseAddresses(text); return err }},
	{"secret-file", ForClient | ForPeer, "", "`FILE` that holds the cluster's secret, unless PEER_SECRET does",
		func(s *Settings, text string) (err error) { s.SecretFile, err = parsePath(text); return err }},
	{"data", ForClient | ForPeer, "", "`DIR` where the peer keeps everything (default ~/.starling)",
		func(s *Settings, text string) (err error) { s.Data, err = parsePath(text); return err }},
	{"listen", ForPeer, "0.0.0.0:7946", "`IP:PORT` for peers and clients, both TCP and UDP",
		func(s *Settings, text string) (err error) { s.Listen, err = parseIPPort(text, DefaultPort); return err }},
	{"advertise", ForPeer, "", "`IP:PORT` at which other peers reach this one (default: from --listen)",
		func(s *Settings, text string) (err error) { s.Advertise, err = parseIPPort(text, 0); return err }},
	{"http", ForPeer, "", "`IP:PORT` for HTTP (default 127.0.0.1:9870, if that is free)",
		func(s *Settings, text string) (err error) {
			s.HTTP, err = parseIPPort(text, DefaultHTTP.Port())
			return err
		}},
	{"http-tls", ForPeer, "auto", "`WHEN` HTTP is served over TLS: auto, which is beyond loopback, or always",
		func(s *Settings, text string) (err error) {
			s.HTTPAlwaysTLS, err = parseEither(text, "auto", "always")
			return err
		}},
	{"http-cert", ForPeer, "", "PEM `FILE` of the certificate chain for HTTP (default: one that 'peer ca' vouches for)",
		func(s *Settings, text string) (err error) { s.HTTPCert, err = parsePath(text); return err }},
	{"http-key", ForPeer, "", "PEM `FILE` of the key of --http-cert",
		func(s *Settings, text string) (err error) { s.HTTPKey, err = parsePath(text); return err }},
	{"http-names", ForPeer, "", "further `HOSTS`, by commas, for the certificate that the peer makes",
		func(s *Settings, text string) (err error) { s.HTTPNames, err = parseHosts(text); return err }},
	{"zone", ForPeer, "", "`NAME` shared by peers that may fail together, such as a rack",
		func(s *Settings, text string) error { s.Zone = placement.Zone(text); return nil }},
	{"shards", ForPeer, "16", "`N` shards of the ledger; counts only when founding",
		func(s *Settings, text string) (err error) {
			s.Shards, err = parseCount(text, ring.MaxShards)
			return err
		}},
	{"memory", ForTasks, "", "`SIZE` of the memory budget (default: a quarter of the machine's or container's)",
		func(s *Settings, text string) (err error) { s.Memory, err = ParseSize(text, minMemory); return err }},
	{"cores", ForTasks, "", "`N` tasks at once (default: one for each core)",
		func(s *Settings, text string) (err error) { s.Cores, err = parseCount(text, maxCores); return err }},
	{"queues", ForPeer, "", "`NAME=WEIGHT,...` by which jobs' queues share this peer's cores (default: all alike)",
		func(s *Settings, text string) (err error) { s.Queues, err = parseWeights(text); return err }},
	{"task-paths", ForPeer, "", "`DIR,...` that the tasks of every user may read, beside the system's",
		func(s *Settings, text string) (err error) { s.TaskPaths, err = parsePaths(text); return err }},
	{"history", ForPeer, "168h", "`DURATION` for which a job that has ended is remembered, with its logs and shipped files",
		func(s *Settings, text string) (err error) { s.History, err = parseHistory(text); return err }},
	{"s3-read", ForPeer, "", "`USER=s3://BUCKET/DIR,...` that the jobs of a token may read with this peer's credentials",
		func(s *Settings, text string) (err error) { s.S3.Read, err = parseGrants(text); return err }},
	{"s3-write", ForPeer, "", "`USER=s3://BUCKET/DIR,...` that they may write and delete too",
		func(s *Settings, text string) (err error) { s.S3.Write, err = parseGrants(text); return err }},
	{"s3-endpoints", ForPeer, "", "`URL,...` of the servers that they may name in fs.s3a.endpoint, beside this peer's own",
		func(s *Settings, text string) (err error) { s.S3.Endpoints, err = parseEndpoints(text); return err }},
	{"replication", ForPeer, "3", "`N` copies of files written through this peer",
		func(s *Settings, text string) (err error) {
			s.Layout.Replication, err = ParseReplication(text)
			return err
		}},
	{"block-size", ForPeer, "64MiB", "`SIZE` of the blocks of files written through this peer",
		func(s *Settings, text string) (err error) {
			s.Layout.BlockSize, err = ParseBlockSize(text)
			return err
		}},
	{"reserve", ForPeer, "1GiB", "`SIZE` of free disk space at which the peer stops taking data",
		func(s *Settings, text string) (err error) { s.Reserve, err = ParseSize(text, minReserve); return err }},
	{"repair-after", ForPeer, "2m", "`DURATION` of a peer's silence after which its data is copied elsewhere",
		func(s *Settings, text string) (err error) { s.RepairAfter, err = parseDuration(text); return err }},
	{"repair-rate", ForPeer, "100MiB", "`SIZE` that this peer takes in each second for repair and rebalancing",
		func(s *Settings, text string) (err error) {
			s.RepairRate, err = ParseSize(text, block.ChunkSize)
			return err
		}},
	{"scrub-rate", ForPeer, "4MiB", "`SIZE` that this peer re-reads each second to find damage",
		func(s *Settings, text string) (err error) {
			s.ScrubRate, err = ParseSize(text, block.ChunkSize)
			return err
		}},
	{"delete-grace", ForPeer, "30s", "`DURATION` for which a deleted file stays readable to those who had opened it",
		func(s *Settings, text string) (err error) { s.DeleteGrace, err = parseDuration(text); return err }},
	{"trash", ForPeer, "24h", "`DURATION` for which the trash keeps deleted files; 0 turns it off",
		func(s *Settings, text string) (err error) { s.Trash, err = parseDuration(text); return err }},
	{"log-level", ForPeer, "info", "`LEVEL` of the log: debug, info, warn or error",
		func(s *Settings, text string) error {
			if s.LogLevel.UnmarshalText([]byte(text)) != nil {
				return errors.New("it is not debug, info, warn or error")
			}
			return nil
		}},
	{"log-format", ForPeer, "text", "`FORMAT` of the log: text or json",
		func(s *Settings, text string) (err error) {
			s.LogJSON, err = parseEither(text, "text", "json")
			return err
		}},
}

const (
	maxCores = 4096
	// minReserve covers the database's next memtable, its log and one compaction.
	minReserve = 64 << 20
)
