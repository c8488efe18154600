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
)

// TokenRequest is for CreateToken.
type TokenRequest struct {
	User   string
	Groups []string
	// Lifetime is zero for a token that does not expire.
	Lifetime time.Duration
	// Jobs is the right to run jobs.
	Jobs bool
}

// TokenInfo describes a token, and does not give it away.
type TokenInfo struct {
	ID      identity.TokenID `json:"id"`
	User    string           `json:"user"`
	Groups  []string         `json:"groups"`
	Created time.Time        `json:"created"`
	Expires time.Time        `json:"expires,omitzero"`
	Jobs    bool             `json:"jobs"`
}

// NewToken is the reply of CreateToken.
type NewToken struct {
	Token identity.Token
	Info  TokenInfo
}
