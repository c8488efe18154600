//go:build !linux

package kv

import "github.com/dgraph-io/badger/v4"

// shedPages has nothing to do on macOS, which leaves clean mapped pages out of a process's footprint.
func shedPages(*badger.DB) error { return nil }
