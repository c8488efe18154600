package transport

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// crowdedPatience is for a connection's first message, which a real client sends without waiting for anything. It empties
// a full backlog of 4,096 silent ones within handshakeTimeout.
const crowdedPatience = 200 * time.Millisecond

// LimitedListener holds a bounded number of connections, and further ones wait in the system's backlog. While it is
// full it closes those that have sent nothing, so that a port scan or a leaking proxy shuts nobody out.
type LimitedListener struct {
	net.Listener
	places  chan struct{}
	held    sync.Map // of *LimitedConn
	closed  chan struct{}
	closing sync.Once
	// untilAnswered counts a part of a first message as nothing. It suits a protocol that answers the whole at once.
	untilAnswered bool
}

// Limit takes over a listener.
func Limit(listener net.Listener, most int) *LimitedListener {
	return &LimitedListener{Listener: listener, places: make(chan struct{}, most), closed: make(chan struct{})}
}

// Accept returns a *LimitedConn. It is for one goroutine at a time.
func (l *LimitedListener) Accept() (net.Conn, error) {
	for {
		select {
		case <-l.closed:
			return nil, net.ErrClosed
		case <-time.After(crowdedPatience):
			for held := range l.held.Range {
				if conn := held.(*LimitedConn); !conn.heard.Load() {
					_ = conn.Close()
				}
			}
		case l.places <- struct{}{}:
			raw, err := l.Listener.Accept()
			if err != nil {
				<-l.places
				return nil, err
			}
			conn := &LimitedConn{Conn: raw, listener: l}
			l.held.Store(conn, nil)
			return conn, nil
		}
	}
}

// Close also ends an Accept that waits for a place.
func (l *LimitedListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

// LimitedConn counts against its listener's limit until it is closed or released.
type LimitedConn struct {
	net.Conn
	listener *LimitedListener
	heard    atomic.Bool
}

func (c *LimitedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && !c.listener.untilAnswered {
		c.heard.Store(true)
	}
	return n, err
}

func (c *LimitedConn) Write(p []byte) (int, error) {
	if c.listener.untilAnswered {
		c.heard.Store(true)
	}
	return c.Conn.Write(p)
}

// Release gives up the connection's place and leaves it open.
func (c *LimitedConn) Release() {
	if _, held := c.listener.held.LoadAndDelete(c); held {
		<-c.listener.places
	}
}

// Close releases it too.
func (c *LimitedConn) Close() error {
	defer c.Release()
	return c.Conn.Close()
}
