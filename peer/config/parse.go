package config

import (
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/jobs/share"
	"github.com/starling/starling/ring/identity"
)

// ParseBlockSize reads the size of a file's blocks.
func ParseBlockSize(text string) (int64, error) {
	size, err := ParseSize(text, block.MinBlockSize)
	if size > block.MaxBlockSize {
		return 0, fmt.Errorf("it must be at most %s", units.BytesSize(block.MaxBlockSize))
	}
	return size, err
}

// ParseReplication reads the number of a file's copies.
func ParseReplication(text string) (int, error) { return parseCount(text, block.MaxReplication) }

// ParseTaskMemory reads the memory of a task's programs. No program runs in less than a MiB.
func ParseTaskMemory(text string) (int64, error) { return ParseSize(text, 1<<20) }

// sizeForm leaves out what units.RAMInBytes takes or gets wrong: NaN, hexadecimal, a part of a byte, and too much.
var sizeForm = regexp.MustCompile(`^(?:(\d{1,30})|(\d{0,30}\.?\d{1,30}) *([kmgtpe])i?)(?: *b)?$`)

// ParseSize reads a size such as 512MiB, 2g, 2Gi or 1.5 GB. As in Hadoop, every unit is a power of 1024.
func ParseSize(text string, least int64) (int64, error) {
	parts := sizeForm.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, errors.New("it is not a size such as 512MiB or 2GiB")
	}
	number, _ := new(big.Rat).SetString(parts[1] + parts[2])
	exact := new(big.Int).Lsh(number.Num(), 10*uint(slices.Index([]string{"", "k", "m", "g", "t", "p", "e"}, parts[3])))
	if !exact.Quo(exact, number.Denom()).IsInt64() {
		return 0, errors.New("it must be less than 8EiB")
	}
	size := exact.Int64()
	if size < least {
		return 0, fmt.Errorf("it must be at least %s", units.BytesSize(float64(least)))
	}
	return size, nil
}

func parseCount(text string, most int) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > most {
		return 0, fmt.Errorf("it must be a whole number from 1 to %d", most)
	}
	return count, nil
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New("it is not a duration such as 30s, 2m or 1h")
	}
	return duration, nil
}

// parsePath expands a leading ~, which no shell does for a file or for --flag=~/dir.
func parsePath(text string) (string, error) {
	if rest, found := strings.CutPrefix(text+"/", "~/"); found {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(text)
}

func parsePaths(text string) (paths []string, err error) {
	for _, field := range fields(text) {
		path, err := parsePath(field)
		if paths = append(paths, path); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// fields cuts a list at its commas.
func fields(list string) (found []string) {
	for field := range strings.SplitSeq(list, ",") {
		if field = strings.TrimSpace(field); field != "" {
			found = append(found, field)
		}
	}
	return found
}

// parseHistory leaves a client the time to see how its job ended.
func parseHistory(text string) (time.Duration, error) {
	duration, err := parseDuration(text)
	if err == nil && duration < time.Second {
		err = errors.New("it must be at least 1s")
	}
	return duration, err
}

// maxWeight is a finer grain than any machine has cores for.
const maxWeight = 10_000

func parseWeights(text string) (share.Weights, error) {
	weights := share.Weights{}
	for _, field := range fields(text) {
		name, number, _ := strings.Cut(field, "=")
		queue := share.Queue(strings.TrimSpace(name))
		weight, err := parseCount(strings.TrimSpace(number), maxWeight)
		if err != nil || queue == "" || weights[queue] != 0 {
			return nil, fmt.Errorf("give each queue once, with a weight from 1 to %d, as in etl=3,adhoc=1", maxWeight)
		}
		weights[queue] = weight
	}
	return weights, nil
}

// hostLetters are those of names, and of addresses of IPv6 with a zone.
var hostLetters = regexp.MustCompile(`^[\w.:%-]*$`)

func splitHostPort(text string, fallback uint16) (string, uint16, error) {
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		host, digits = strings.Trim(text, "[]"), strconv.Itoa(int(fallback))
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if _, notIP := netip.ParseAddr(host); err != nil || !hostLetters.MatchString(host) || notIP != nil && strings.Contains(host, ":") {
		return "", 0, fmt.Errorf("%q is not HOST or HOST:PORT", text)
	}
	return host, uint16(port), nil
}

func parseIPPort(text string, fallback uint16) (netip.AddrPort, error) {
	host, port, err := splitHostPort(text, fallback)
	switch host {
	case "":
		host = "0.0.0.0"
	case "localhost":
		host = "127.0.0.1"
	}
	ip, notIP := netip.ParseAddr(host)
	if err != nil || notIP != nil {
		return netip.AddrPort{}, errors.New("it is not IP or IP:PORT")
	}
	return netip.AddrPortFrom(ip.Unmap(), port), nil
}

// ParseAddresses reads hosts separated by commas, each with or without a port.
func ParseAddresses(text string) (addresses []identity.Address, err error) {
	for _, field := range fields(text) {
		host, port, err := splitHostPort(field, DefaultPort)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, identity.Address(net.JoinHostPort(host, strconv.Itoa(int(port)))))
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%q is not HOST or HOST:PORT", text)
	}
	return addresses, nil
}

// parseEither reports whether the text is the second of two words.
func parseEither(text, first, second string) (bool, error) {
	if !strings.EqualFold(text, first) && !strings.EqualFold(text, second) {
		return false, fmt.Errorf("it is not %s or %s", first, second)
	}
	return strings.EqualFold(text, second), nil
}

var hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// CheckHost fails unless a certificate can name the host.
func CheckHost(host string) error {
	if net.ParseIP(host) == nil && !hostName.MatchString(host) {
		return fmt.Errorf("%q is not an IP or a host's name in ASCII", host)
	}
	return nil
}

func parseHosts(text string) (hosts []string, err error) {
	for host := range strings.SplitSeq(text, ",") {
		hosts = append(hosts, strings.TrimSpace(host))
		err = errors.Join(err, CheckHost(hosts[len(hosts)-1]))
	}
	return hosts, err
}
