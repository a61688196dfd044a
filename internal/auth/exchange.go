package auth

import (
	"context"
	"slices"
	"strings"

	"github.com/xdg-go/scram"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	mechanism      = "SCRAM-SHA-256"
	boundMechanism = mechanism + "-PLUS"
)

// Exchange is one SCRAM login: the client picks one of Mechanisms, is given a Challenge, and sends a proof to Verify.
type Exchange struct {
	gate                   *Gate
	client, user, verifier string
	binding                scram.ChannelBinding
	conversation           *scram.ServerConversation
}

// Begin starts a login from a host:port. binding is what Certificate.Accept gave, or nil without TLS.
func (g *Gate) Begin(client, user string, binding []byte) *Exchange {
	return &Exchange{gate: g, client: client, user: user, binding: scram.ChannelBinding{Type: scram.ChannelBindingTLSServerEndpoint, Data: binding}}
}

// Mechanisms returns the SASL mechanisms to offer, best first.
func (x *Exchange) Mechanisms() []string {
	if x.binding.IsSupported() {
		return []string{boundMechanism, mechanism}
	}
	return []string{mechanism}
}

// Challenge answers the client's first message.
func (x *Exchange) Challenge(chosen, first string) (string, error) {
	if !slices.Contains(x.Mechanisms(), chosen) {
		return "", sqlerr.New(sqlerr.ProtocolViolation, "the authentication mechanism must be %s", strings.Join(x.Mechanisms(), " or "))
	}
	// The name that counts is the one that Begin was given: PostgreSQL's clients send none here.
	x.verifier = x.gate.users.Verifier(x.user)
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return x.gate.credentials(x.user, x.verifier), nil })
	if err != nil {
		return "", err
	}
	x.conversation = server.NewConversationWithChannelBinding(x.binding)
	challenge, err := x.conversation.Step(first)
	switch {
	case challenge == scram.ErrServerDoesSupportChannelBinding:
		return "", sqlerr.New(sqlerr.InvalidAuthorization, "SCRAM channel binding negotiation error").
			WithDetail("The server offered channel binding, but the client says that it saw no offer.")
	case err != nil || strings.HasPrefix(first, "p=") != (chosen == boundMechanism):
		return "", sqlerr.New(sqlerr.ProtocolViolation, "malformed SCRAM message")
	}
	return challenge, nil
}

// Verify checks the client's proof, and returns the server's own. After failures it waits, unless ctx ends.
func (x *Exchange) Verify(ctx context.Context, proof string) (signature string, err error) {
	err = x.gate.judge(ctx, x.client, x.user, func() bool {
		var invalid error
		signature, invalid = x.conversation.Step(proof)
		// The password may have been changed since the challenge.
		return invalid == nil && x.conversation.Valid() && x.gate.users.Verifier(x.user) == x.verifier
	})
	return signature, err
}
