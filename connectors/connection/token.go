package connection

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	tokenTimeout = 4 * time.Second
	// unstatedLifetime is assumed of a token whose issuer gives none.
	unstatedLifetime = time.Minute
)

// Tokens gives a connection's bearer tokens.
type Tokens struct {
	settings Settings

	mu      sync.Mutex
	issued  string
	renewAt time.Time
}

// Tokens returns a source of tokens that keeps each for most of its life.
func (s Settings) Tokens() *Tokens { return &Tokens{settings: s} }

// Get returns the token as it is now, or one from the issuer. An issuer that does not answer is an Outage.
func (t *Tokens) Get(ctx context.Context) (string, error) {
	if t.settings.Has(token) {
		text, err := t.settings.Read(token)
		return strings.TrimSpace(text), err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); !now.Before(t.renewAt) {
		fresh, err := t.settings.requestToken(ctx)
		if err != nil {
			return "", err
		}
		lifetime := cmp.Or(fresh.Expiry, now.Add(unstatedLifetime)).Sub(now)
		t.issued, t.renewAt = fresh.AccessToken, now.Add(lifetime-lifetime/4)
	}
	return t.issued, nil
}

// Extensions returns the pairs that accompany a token to Kafka.
func (s Settings) Extensions() map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(s.Value(oauthExtensions), ",") {
		if name, value, found := strings.Cut(strings.TrimSpace(pair), "="); found {
			pairs[name] = value
		}
	}
	return pairs
}

func (s Settings) requestToken(ctx context.Context) (*oauth2.Token, error) {
	id, err := s.Read(oauthClientID)
	clientSecret, secretErr := s.Read(oauthClientSecret)
	transport, transportErr := s.issuerTransport()
	if err := cmp.Or(err, secretErr, transportErr); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, newHTTPClient(transport)), tokenTimeout)
	defer cancel()
	issuer := clientcredentials.Config{ClientID: id, ClientSecret: clientSecret, TokenURL: s.Value(oauthTokenURL), Scopes: strings.Fields(s.Value(oauthScope))}
	fresh, err := issuer.Token(ctx)
	if err == nil {
		return fresh, nil
	}
	const cannot = "cannot get an OAuth token for connection %q: %v"
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return nil, &connectors.Outage{Err: sqlerr.New(sqlerr.ConnectionFailure, cannot, s.Name, err)}
	}
	// The body is left out, since it may repeat the request.
	answer := strings.TrimSpace(issuer.TokenURL + " answered " + refusal.Response.Status + " " + refusal.ErrorCode)
	if status := refusal.Response.StatusCode; status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return nil, &connectors.Outage{Err: sqlerr.New(sqlerr.ConnectionFailure, cannot, s.Name, answer)}
	}
	return nil, sqlerr.New(sqlerr.InvalidAuthorization, cannot, s.Name, answer).
		WithHint("Check %s, %s and %s.", oauthClientID, oauthClientSecret, oauthScope)
}

// issuerTransport trusts the system's authorities beside the connection's: an issuer is often public where the brokers are not.
func (s Settings) issuerTransport() (*http.Transport, error) {
	transport, err := s.transport()
	if err != nil || !s.Has(SSLCA) {
		return transport, err
	}
	if transport.TLSClientConfig.RootCAs, err = x509.SystemCertPool(); err != nil {
		return nil, err
	}
	return transport, s.trust(transport.TLSClientConfig.RootCAs)
}
