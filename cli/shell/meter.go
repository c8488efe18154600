package shell

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/display"
)

// meter shows a transfer's progress, and then its summary, if standard error is a terminal.
type meter struct {
	*shell
	started      time.Time
	files, bytes atomic.Int64
}

func (s *shell) newMeter() *meter { return &meter{shell: s, started: time.Now()} }

func (m *meter) moved(bytes int) {
	m.bytes.Add(int64(bytes))
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.bar.Add(bytes) // a terminal that cannot be written to is no failure of the copy
}

// file counts a file unless storing it failed, and returns that failure.
func (m *meter) file(err error) error {
	if err == nil {
		m.files.Add(1)
	}
	return err
}

func (m *meter) stop() {
	_ = m.bar.Clear()
	if files := int(m.files.Load()); files > 0 && terminal.Is(os.Stderr) {
		m.warn("%s copied %s, %s, in %s", m.name, display.Plural(files, "file"),
			display.Size(m.bytes.Load()), time.Since(m.started).Round(time.Millisecond))
	}
}

// metered counts the bytes that are read from a source.
type metered struct {
	source
	meter *meter
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.meter.moved(n)
	return n, err
}
