package soak

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"syscall"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/starling/starling/ring/identity"
)

// Read scrapes the peer that serves HTTP at an address on loopback, and measures its data directory.
func Read(ctx context.Context, address identity.Address, token identity.Token, dir string) (Use, error) {
	use, err := scrape(ctx, address, token)
	if err != nil {
		return nil, err
	}
	return use, measure(dir, use)
}

func scrape(ctx context.Context, address identity.Address, token identity.Token) (Use, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+string(address)+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the metrics of %s: %s", address, reply.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(reply.Body)
	use := Use{}
	for _, g := range gauges {
		for _, metric := range families[g.metric].GetMetric() {
			use[g.Resource] = int64(metric.GetGauge().GetValue())
		}
	}
	return use, err
}

// sector is the unit of a file's allocated size. Its length would not do, since the database's files are sparse.
const sector = 512

func measure(dir string, use Use) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) { // it has just been deleted
			return nil
		} else if err != nil {
			return err
		}
		resource := Files
		if strings.HasPrefix(name, "db/") {
			resource = Database
		}
		if resource == Database && strings.HasSuffix(name, ".sst") {
			use[Descriptors]--
		}
		use[resource] += info.Sys().(*syscall.Stat_t).Blocks * sector
		return nil
	})
}
