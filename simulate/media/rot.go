package media

import (
	"bytes"
	"strings"

	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring/kv"
)

// Rot flips a bit in about the given share of the stored blocks, large and small, and returns how many.
func (m *Media) Rot(share float64) (rotted int) {
	rot := func(data []byte) []byte {
		if len(data) > 0 && m.random.Float64() < share {
			data = bytes.Clone(data)
			data[m.random.IntN(len(data))] ^= 1 << m.random.IntN(8)
			rotted++
		}
		return data
	}
	m.change(func() {
		for name, f := range m.files {
			if strings.HasPrefix(name, shelf.BlocksDir+"/") {
				f.data = rot(f.data)
			}
		}
		m.pairs.Clone().AscendRange(pair{key: string(rune(kv.SpaceBlockData))}, pair{key: string(rune(kv.SpaceBlockData + 1))}, func(p pair) bool {
			pair{p.key, rot(p.value)}.applyTo(m.pairs)
			return true
		})
	})
	return rotted
}
