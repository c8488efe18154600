package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/tokens"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

// hadoopFile is the credentials file that Hadoop's Java client reads. Without --hadoop-file its methods do nothing.
type hadoopFile struct {
	name     string
	services []string
	draft    *os.File
}

func addHadoopFileFlags(command *cobra.Command) *hadoopFile {
	h := &hadoopFile{}
	command.Flags().StringVar(&h.name, "hadoop-file", "", "also write the token to `FILE`, for HADOOP_TOKEN_FILE_LOCATION")
	command.Flags().StringSliceVar(&h.services, "service", nil, "`IP:PORT` of each peer's --http that Hadoop's client will use, by commas")
	return h
}

// prepare comes before the token is made, so that a mistake leaves none behind.
func (h *hadoopFile) prepare() (err error) {
	if (h.name == "") != (len(h.services) == 0) {
		return misuse("--hadoop-file and --service go together")
	}
	for i, service := range h.services {
		address, err := netip.ParseAddrPort(service)
		if err != nil || address.Port() == 0 || address.Addr().IsUnspecified() {
			return misuse("--service cannot be %q: Hadoop looks a token up by IP:PORT, even if the URL has a host's name", service)
		}
		h.services[i] = tokens.ServiceAddress(address)
	}
	if h.name == "" {
		return nil
	}
	if info, err := os.Stat(h.name); err == nil && !info.Mode().IsRegular() {
		return errs.Invalid.New("--hadoop-file: %s is not a regular file", h.name)
	}
	if h.draft, err = os.CreateTemp(filepath.Dir(h.name), ".token"); err != nil { // for its owner alone
		return fmt.Errorf("--hadoop-file: %s: %w", h.name, errors.Unwrap(err))
	}
	return nil
}

func (h *hadoopFile) write(token identity.Token) error {
	if h.draft == nil {
		return nil
	}
	_, err := h.draft.Write(tokens.HadoopFile(token, h.services))
	if err = errors.Join(err, h.draft.Close()); err != nil {
		return err
	}
	return os.Rename(h.draft.Name(), h.name)
}

// discard finds nothing to do after write has succeeded.
func (h *hadoopFile) discard() {
	if h.draft != nil {
		_, _ = h.draft.Close(), os.Remove(h.draft.Name())
	}
}
