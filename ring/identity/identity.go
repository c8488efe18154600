// Package identity names peers and clusters, and derives keys from the cluster's secret.
package identity

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

// PeerID names a data directory for as long as it exists. It is the libp2p id of the directory's key, so a TLS
// handshake proves it.
type PeerID string

// Short is the end of the id, which is enough for a person to tell peers apart.
func (id PeerID) Short() string { return string(id[max(0, len(id)-8):]) }

// ClusterID is made at founding. It keeps two clusters apart even if they share a secret.
type ClusterID string

// NewClusterID returns a random id.
func NewClusterID() ClusterID { return ClusterID(strings.ToLower(rand.Text())) }

// Address is where a peer listens, as HOST:PORT. Unlike a PeerID it may change or pass to another peer.
type Address string

// Secret is what members and superusers of a cluster know.
type Secret string

// NewSecret returns a secret of 128 random bits.
func NewSecret() Secret { return Secret(strings.ToLower(rand.Text())) }

// String keeps the secret out of logs.
func (Secret) String() string { return "[secret]" }

// Derive returns a 32-byte key that is of no use for any other purpose.
func (s Secret) Derive(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, []byte(s), []byte("starling"), purpose, sha256.Size)
	if err != nil {
		panic(err) // only for a length that SHA-256 cannot give
	}
	return key
}

// Key is a private key in libp2p's serialised form.
type Key []byte

// NewKey returns a random Ed25519 key.
func NewKey() (Key, error) {
	private, _, err := crypto.GenerateEd25519Key(rand.Reader)
	if err != nil {
		return nil, err
	}
	return crypto.MarshalPrivateKey(private)
}

// Open returns the key in usable form and the id that it proves.
func (k Key) Open() (crypto.PrivKey, PeerID, error) {
	private, err := crypto.UnmarshalPrivateKey(k)
	if err != nil {
		return nil, "", err
	}
	id, err := peer.IDFromPrivateKey(private)
	return private, PeerID(id.String()), err
}

// TokenID names a token, and is no secret.
type TokenID string

// NewTokenID returns a random id.
func NewTokenID() TokenID { return TokenID(strings.ToLower(rand.Text()[:16])) }

// Token is a user's credential: an id, and a secret of its own that only holders of the cluster's can derive from it.
type Token string

const tokenPrefix = "peer_"

// Token derives the token that has an id.
func (s Secret) Token(id TokenID) Token {
	return Token(tokenPrefix + string(id) + "_" + hex.EncodeToString(s.Derive("token " + string(id))[:20]))
}

// String keeps the token out of logs.
func (Token) String() string { return "[token]" }

// Open returns the token's parts, which are empty if it is not a token.
func (t Token) Open() (TokenID, Secret) {
	rest, prefixed := strings.CutPrefix(string(t), tokenPrefix)
	id, secret, _ := strings.Cut(rest, "_")
	if !prefixed || id == "" || secret == "" {
		return "", ""
	}
	return TokenID(id), Secret(secret)
}
