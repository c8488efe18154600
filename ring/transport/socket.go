package transport

import (
	"cmp"
	"net"
	"sync"
)

const (
	// tlsRecord is the most that TLS passes to one system call if it is left to itself.
	tlsRecord = 16 << 10
	// maxMessage is the most that one stream sends before another has its turn. It fits in the processor's cache.
	maxMessage = 256 << 10
)

// batch holds the records of one message.
type batch [maxMessage + tlsRecord]byte

var batches = sync.Pool{New: func() any { return new(batch) }}

// socket lies under TLS, and moves many of its records in each system call. An idle one holds no buffer.
type socket struct {
	net.Conn

	writing  sync.Mutex // TLS also writes when it reads a request for a new key
	gathered []byte     // nil unless a message is being encrypted

	backlog bool // whether the last read from the system left more behind
	ahead   *batch
	unread  []byte
}

func (s *socket) Read(p []byte) (n int, err error) {
	if s.ahead == nil && !s.backlog {
		n, err = s.Conn.Read(p)
		s.backlog = n == len(p)
		return n, err
	}
	if s.ahead == nil {
		ahead := batches.Get().(*batch)
		if n, err = s.Conn.Read(ahead[:]); n == 0 {
			batches.Put(ahead)
			return 0, err
		}
		s.ahead, s.unread, s.backlog = ahead, ahead[:n], n == len(ahead) // an error would come again
	}
	n = copy(p, s.unread)
	if s.unread = s.unread[n:]; len(s.unread) == 0 {
		batches.Put(s.ahead)
		s.ahead, s.unread = nil, nil
	}
	return n, nil
}

func (s *socket) Write(p []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.gathered == nil {
		return s.Conn.Write(p)
	}
	s.gathered = append(s.gathered, p...)
	return len(p), nil
}

func (s *socket) gather(into *batch) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.gathered = into[:0]
}

func (s *socket) flush() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.Conn.Write(s.gathered)
	s.gathered = nil
	return err
}

// secured is TLS on a socket. It allows one reader and one writer at a time.
type secured struct {
	*proven
	socket *socket
}

func (c *secured) Write(p []byte) (int, error) {
	if len(p) <= tlsRecord {
		return c.proven.Write(p)
	}
	records := batches.Get().(*batch)
	defer batches.Put(records)
	c.socket.gather(records)
	n, err := c.proven.Write(p)
	return n, cmp.Or(c.socket.flush(), err)
}

// Close leaves out TLS's farewell, which could wait behind a blocked write. Streams mark their own ends.
func (c *secured) Close() error { return c.socket.Close() }
