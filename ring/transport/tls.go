package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"

	"github.com/starling/starling/ring/identity"
)

// timelessTLS is libp2p's TLS with a certificate that is valid at any time. Its own is valid from an hour before it is
// made, which would part two machines whose clocks differ by more.
type timelessTLS struct{ certificate *libp2ptls.Identity }

func newTLS(key crypto.PrivKey) (*timelessTLS, error) {
	certificate, err := libp2ptls.NewIdentity(key, libp2ptls.WithCertTemplate(&x509.Certificate{
		NotBefore: time.Date(1950, time.January, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:  time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
	}))
	return &timelessTLS{certificate}, err
}

// SecureInbound is the listener's handshake.
func (t *timelessTLS) SecureInbound(ctx context.Context, raw net.Conn) (*proven, error) {
	config, remoteKey := t.certificate.ConfigForPeer("")
	return prove(ctx, tls.Server(raw, config), remoteKey)
}

// SecureOutbound is the dialer's.
func (t *timelessTLS) SecureOutbound(ctx context.Context, raw net.Conn) (*proven, error) {
	config, remoteKey := t.certificate.ConfigForPeer("")
	return prove(ctx, tls.Client(raw, config), remoteKey)
}

func prove(ctx context.Context, conn *tls.Conn, remoteKey <-chan crypto.PubKey) (*proven, error) {
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	key := <-remoteKey // it is there, since both sides must show a certificate and no session is resumed
	remote, err := peer.IDFromPublicKey(key)
	return &proven{conn, identity.PeerID(remote.String())}, err
}

// proven is a connection whose other end has proved its id.
type proven struct {
	*tls.Conn
	remote identity.PeerID
}
