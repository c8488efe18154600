package transport

import (
	"context"
	"io"
	"math"
	"net"
	"time"

	"github.com/libp2p/go-yamux/v5"
)

// shake runs half a handshake, and closes the connection if that fails or outlasts ctx.
func shake(ctx context.Context, raw net.Conn, half func(net.Conn) (*proven, error)) (*secured, error) {
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	plain := &socket{Conn: raw}
	conn, err := half(plain)
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return &secured{conn, plain}, nil
}

// maxTokenStreams bounds the calls that the holder of a token has under way on one connection.
const maxTokenStreams = 1024

func multiplexing(remote Claims) *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.ReadBufSize = 0 // TLS buffers already
	config.MaxMessageSize = maxMessage
	// Holders of the secret bound their own calls.
	if config.MaxIncomingStreams = math.MaxUint32; remote.Token != "" {
		config.MaxIncomingStreams = maxTokenStreams
	}
	// A slow reader lets this much pile up for each stream. It fills a 10 Gbit/s link with a round trip of 1.6 ms.
	// yamux would widen a narrower window only if that were used up within four round trips, and those are too short here.
	config.InitialStreamWindowSize, config.MaxStreamWindowSize = 2<<20, 2<<20
	// With the write timeout of 10 s, this ends a connection to a machine that lost power within 15 s.
	config.KeepAliveInterval = 5 * time.Second
	return config
}
