package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

// timelessTLS is libp2p's TLS with a certificate that is valid at any time. Its own is valid from an hour before it is
// made, which would part two machines whose clocks differ by more.
type timelessTLS struct {
	certificate *libp2ptls.Identity
	local       peer.ID
}

func newTLS(key crypto.PrivKey) (*timelessTLS, error) {
	certificate, err := libp2ptls.NewIdentity(key, libp2ptls.WithCertTemplate(&x509.Certificate{
		NotBefore: time.Date(1950, time.January, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:  time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
	}))
	if err != nil {
		return nil, err
	}
	local, err := peer.IDFromPrivateKey(key)
	return &timelessTLS{certificate, local}, err
}

// SecureInbound is the listener's handshake.
func (t *timelessTLS) SecureInbound(ctx context.Context, raw net.Conn) (sec.SecureConn, error) {
	config, remoteKey := t.certificate.ConfigForPeer("")
	return t.handshake(ctx, tls.Server(raw, config), remoteKey)
}

// SecureOutbound is the dialer's.
func (t *timelessTLS) SecureOutbound(ctx context.Context, raw net.Conn) (sec.SecureConn, error) {
	config, remoteKey := t.certificate.ConfigForPeer("")
	return t.handshake(ctx, tls.Client(raw, config), remoteKey)
}

func (t *timelessTLS) handshake(ctx context.Context, conn *tls.Conn, remoteKey <-chan crypto.PubKey) (sec.SecureConn, error) {
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	key := <-remoteKey // it is there, since both sides must show a certificate and no session is resumed
	remote, err := peer.IDFromPublicKey(key)
	return proven{conn, t.local, remote, key}, err
}

// proven is a connection whose ends have proved their ids.
type proven struct {
	*tls.Conn
	local, remote peer.ID
	remoteKey     crypto.PubKey
}

func (c proven) LocalPeer() peer.ID               { return c.local }
func (c proven) RemotePeer() peer.ID              { return c.remote }
func (c proven) RemotePublicKey() crypto.PubKey   { return c.remoteKey }
func (proven) ConnState() network.ConnectionState { return network.ConnectionState{} }
