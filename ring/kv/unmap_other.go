//go:build !linux

package kv

import (
	"context"
	"log/slog"

	"github.com/dgraph-io/badger/v4"
)

// keepShedding has nothing to do on macOS, which leaves clean mapped pages out of a process's footprint.
func keepShedding(context.Context, *badger.DB, *slog.Logger) {}
