package transport

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/wire"
)

// Protocol covers all that peers and clients say to each other, with gossip and the ledger's records. It rises with any
// change that an older build would misunderstand.
const Protocol = 1

// ErrOtherProtocol is the result of a handshake between builds that cannot work together.
var ErrOtherProtocol = errs.Denied.New("the two need releases with the same protocol")

// ErrRetiredSecret is the result of dialing with a secret that the cluster has changed, or a token from its time.
var ErrRetiredSecret = errs.Denied.New("the cluster's secret has been changed, and the old one and its tokens open nothing")

const (
	// handshakeTimeout covers TCP's first two retransmissions of a lost SYN.
	handshakeTimeout = 5 * time.Second
	// maxHello bounds what a stranger can make a peer read.
	maxHello = 4 << 10
)

// hello is the first message of each side. The dialer goes first, so a peer shows its proof only to members.
type hello struct {
	Version int
	Proof   []byte
	Cluster identity.ClusterID // empty for a client, and for a peer that has yet to join
	Claims  Claims
	Refusal *errs.Wire
	Retired bool // the secret of both proofs is no longer the cluster's
}

// Claims say who a caller is. With no token it has proved the cluster's secret, and may go by any name.
type Claims struct {
	Token identity.TokenID
	User  string
}

// proof binds knowledge of a secret to the two ids that TLS has proved, and to a direction, so that it is
// worthless on any other connection.
func proof(secret identity.Secret, prover, verifier identity.PeerID) []byte {
	mac := hmac.New(sha256.New, secret.Derive("membership proof"))
	fmt.Fprintf(mac, "%s proves to %s", prover, verifier)
	return mac.Sum(nil)
}

func (n *Node) hello(secret identity.Secret, remote identity.PeerID) hello {
	return hello{Version: Protocol, Proof: proof(secret, n.id, remote), Cluster: n.cluster, Claims: n.claims}
}

func (n *Node) check(secret identity.Secret, theirs hello, remote identity.PeerID) error {
	switch proved := remote != n.id && hmac.Equal(theirs.Proof, proof(secret, remote, n.id)); {
	case theirs.Version != Protocol:
		return fmt.Errorf("it speaks protocol %d, and this build speaks %d: %w", theirs.Version, Protocol, ErrOtherProtocol)
	case theirs.Refusal != nil:
		return theirs.Refusal.Err()
	case !proved && theirs.Claims.Token != "":
		return errs.Denied.New("wrong token")
	case !proved:
		return errs.Denied.New("wrong cluster secret")
	case theirs.Cluster != "" && n.cluster != "" && theirs.Cluster != n.cluster:
		return ErrOtherCluster
	case theirs.Retired:
		return ErrRetiredSecret
	}
	return nil
}

func readHello(conn net.Conn) (hello, error) {
	data, err := wire.ReadFrame(conn, maxHello)
	if err != nil {
		return hello{}, err
	}
	theirs, version, err := wire.DecodeVersion[hello](data, Protocol)
	theirs.Version = version
	return theirs, err
}

// greet is the dialer's half of the handshake. With an empty want, any member may answer.
func (n *Node) greet(ctx context.Context, raw net.Conn, want identity.PeerID) (*proven, error) {
	conn, err := n.tls.SecureOutbound(ctx, raw)
	if err != nil {
		return nil, fmt.Errorf("no Starling peer answers there: %w", err)
	}
	remote := conn.remote
	if remote == n.id {
		return nil, ErrSelf
	}
	if want != "" && remote != want {
		return nil, fmt.Errorf("peer %s has that address now, not %s", remote.Short(), want.Short())
	}
	if err := wire.Write(conn, n.hello(n.secret, remote)); err != nil {
		return nil, err
	}
	theirs, err := readHello(conn)
	if err != nil {
		return nil, err
	}
	return conn, n.check(n.secret, theirs, remote)
}

// admit is the listener's half of the handshake.
func (n *Node) admit(ctx context.Context, raw net.Conn, claims *Claims) (*proven, error) {
	conn, err := n.tls.SecureInbound(ctx, raw)
	if err != nil {
		return nil, err
	}
	theirs, err := readHello(conn)
	if err != nil {
		return nil, err
	}
	*claims = theirs.Claims
	answer, refusal := n.answer(theirs, conn.remote)
	if refusal == nil && n.connectionsOf(claims.Token) >= maxTokenConnections {
		refusal = errs.Unavailable.New("the token has reached its limit of %d connections to a peer", maxTokenConnections)
		answer = hello{Version: Protocol, Refusal: errs.ToWire(refusal)}
	}
	if refusal == nil {
		return conn, wire.Write(conn, answer)
	}
	_ = wire.Write(conn, answer) // a courtesy: the connection ends either way
	return nil, refusal
}

// answer returns the listener's hello, and why the dialer is refused, if it is.
func (n *Node) answer(theirs hello, remote identity.PeerID) (hello, error) {
	answer, refusal := n.answerUnder(n.secret, theirs, remote)
	if answer.Refusal == nil {
		return answer, refusal
	}
	for _, retired := range n.retired {
		// The news comes with a proof, since a peer stops on hearing it.
		if news, _ := n.answerUnder(retired, theirs, remote); news.Refusal == nil {
			news.Retired = true
			return news, ErrRetiredSecret
		}
	}
	return answer, refusal
}

func (n *Node) answerUnder(secret identity.Secret, theirs hello, remote identity.PeerID) (hello, error) {
	var id identity.TokenID
	if theirs.Claims.Token != "" {
		id, secret = secret.Token(theirs.Claims.Token).Open()
	}
	refusal := n.check(secret, theirs, remote)
	if id != theirs.Claims.Token { // an id that does not come back whole would have a say in the secret
		refusal = errs.Denied.New("wrong token")
	}
	if refusal == nil || errors.Is(refusal, ErrOtherCluster) { // which the dialer concludes from the answer
		return n.hello(secret, remote), refusal
	}
	return hello{Version: Protocol, Refusal: errs.ToWire(refusal)}, refusal
}
