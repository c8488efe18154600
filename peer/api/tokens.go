package api

import (
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/transport"
)

// The calls on users and their tokens.
var (
	Whoami      = transport.Call[transport.None, files.User]("user.whoami")
	CreateToken = transport.Call[TokenRequest, NewToken]("token.create")
	ListTokens  = transport.Call[transport.None, []TokenInfo]("token.list")
	RevokeToken = transport.Call[identity.TokenID, transport.None]("token.revoke")
	// Authority returns, as PEM, the certificate that signs those of the peers' HTTP ports.
	Authority = transport.Call[transport.None, []byte]("http.authority")
)

// TokenRequest is for CreateToken.
type TokenRequest struct {
	User   string
	Groups []string
	// Lifetime is zero for a token that does not expire.
	Lifetime time.Duration
	// Jobs is the right to run jobs.
	Jobs bool
	// Superuser passes every check on files and jobs. Looking after the cluster still takes its secret.
	Superuser bool
}

// TokenInfo describes a token, and does not give it away.
type TokenInfo struct {
	ID        identity.TokenID `json:"id"`
	User      string           `json:"user"`
	Groups    []string         `json:"groups"`
	Created   time.Time        `json:"created"`
	Expires   time.Time        `json:"expires,omitzero"`
	Jobs      bool             `json:"jobs"`
	Superuser bool             `json:"superuser"`
	// Parent is the token that this one was delegated from, and ends with.
	Parent identity.TokenID `json:"parent,omitempty"`
	// Void is set in a listing if the cluster's secret has been changed since the token was made.
	Void bool `json:"void,omitempty"`
}

// NewToken is the reply of CreateToken.
type NewToken struct {
	Token identity.Token
	Info  TokenInfo
}
