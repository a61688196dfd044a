package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const dialTimeout = 3 * time.Second

// access is one way to reach a cluster. Secrets are read at each dial and login, so none goes stale.
type access struct {
	connection.Settings
	options []kgo.Opt
	// proven is set once a broker has answered. A failure to log in is then taken for a rotation that is under way.
	proven atomic.Bool
}

func newAccess(settings connection.Settings) *access {
	a := &access{Settings: settings}
	a.options = []kgo.Opt{kgo.SeedBrokers(a.Brokers()...), kgo.ClientID(cmp.Or(a.Value(connection.ClientID), "chronos")), kgo.Dialer(a.dial)}
	if mechanism := a.mechanism(); mechanism != nil {
		a.options = append(a.options, kgo.SASL(guardedMechanism{mechanism, a}))
	}
	return a
}

func (a *access) dial(ctx context.Context, network, broker string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	if !a.UsesTLS() {
		return dialer.DialContext(ctx, network, broker)
	}
	config, err := a.TLS()
	if err != nil {
		return nil, a.setback(err)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, broker)
}

func (a *access) mechanism() sasl.Mechanism {
	scramLogin := func(context.Context) (scram.Auth, error) {
		user, password, err := a.Login()
		return scram.Auth{User: user, Pass: password}, err
	}
	switch a.Mechanism() {
	case connection.Plain:
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			user, password, err := a.Login()
			return plain.Auth{User: user, Pass: password}, err
		})
	case connection.ScramSHA256:
		return scram.Sha256(scramLogin)
	case connection.ScramSHA512:
		return scram.Sha512(scramLogin)
	case connection.OAuthBearer:
		tokens := a.Tokens()
		return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := tokens.Get(ctx)
			return oauth.Auth{Token: token, Extensions: a.Extensions()}, err
		})
	}
	return nil
}

// guardedMechanism checks each broker before it logs in, since one on this machine may advertise others that are not.
type guardedMechanism struct {
	sasl.Mechanism
	access *access
}

func (m guardedMechanism) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	if err := m.access.CheckExposure(broker); err != nil {
		return nil, nil, err
	}
	session, greeting, err := m.Mechanism.Authenticate(ctx, broker)
	return session, greeting, m.access.setback(err)
}

// setback makes a failure to log in an Outage, if the same settings have worked before.
func (a *access) setback(err error) error {
	if err != nil && a.proven.Load() {
		return &connectors.Outage{Err: err}
	}
	return err
}

// refusal words a failure that the security settings explain, or returns nil.
func (a *access) refusal(err error, cannot string) *sqlerr.Error {
	refused := func(code sqlerr.Code, cause string) *sqlerr.Error {
		return sqlerr.New(code, "%s: %s: %v", cannot, cause, err)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		return refused(sqlerr.ConnectionFailure, "the broker's certificate is not trusted").
			WithHint("Give its authority as SSL_CA, and use a host name that the certificate has.")
	case alert != nil && alert.Op == "remote error":
		return refused(sqlerr.InvalidAuthorization, "the broker refused the TLS handshake").
			WithHint("If it wants a client certificate, give one that it trusts as SSL_CERTIFICATE and SSL_KEY.")
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return refused(sqlerr.InvalidPassword, "the broker refused the credentials")
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return refused(sqlerr.InvalidAuthorization, "the broker does not offer SASL "+a.Mechanism()).
			WithHint("Set SASL_MECHANISM to one that it does.")
	case errors.Is(err, kerr.IllegalSaslState):
		return refused(sqlerr.InvalidAuthorization, "the broker does not expect SASL on this port").WithHint("Check the port, and SECURITY_PROTOCOL.")
	}
	return nil
}
