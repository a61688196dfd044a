package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// NewWith returns a client of the registry that a connection reaches.
func NewWith(settings connection.Settings) (*Client, error) {
	return New(Options{URL: settings.Value(connection.URL), Transport: settings.Transport()})
}

// Ping logs in to the registry that a connection reaches. Here alone, wrong credentials or an untrusted certificate is no outage.
func Ping(ctx context.Context, settings connection.Settings) error {
	c, err := NewWith(settings)
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.api.SupportedTypes(ctx)
	refusal, answered := errors.AsType[*sr.ResponseError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, worded := errors.AsType[*sqlerr.Error](err)
	switch {
	case untrusted, answered && refusal.StatusCode == http.StatusUnauthorized, worded && !connectors.IsOutage(err):
		return sqlerr.From(c.outage(err))
	case err == nil, answered && refusal.StatusCode < http.StatusInternalServerError:
		// A client may be allowed its subjects and nothing else.
		return nil
	}
	return c.outage(err)
}
