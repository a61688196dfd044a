package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// NewSinkWith is NewSink for the database that a connection reaches. Each Recover reads its secrets afresh.
func NewSinkWith(settings connection.Settings, r *plan.Relation, writer string) (connectors.Sink, error) {
	return newSink(func() (*pgx.ConnConfig, error) { return configOf(settings) }, r, writer)
}

// Ping logs in to the database that a connection reaches.
func Ping(ctx context.Context, settings connection.Settings) error {
	config, err := configOf(settings)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return explain(err, "cannot connect to PostgreSQL")
	}
	return conn.Close(ctx)
}

// optionsWithoutFiles leaves out passfile, sslkey and their like, which would get round the confinement of secrets.
var optionsWithoutFiles = strings.Fields(`host port dbname user password sslmode sslnegotiation sslsni channel_binding
	connect_timeout target_session_attrs application_name options search_path`)

func configOf(s connection.Settings) (*pgx.ConnConfig, error) {
	address, err := s.Read(connection.URL)
	user, password, loginErr := s.Login()
	certificates, tlsErr := s.TLS()
	if err := cmp.Or(err, loginErr, tlsErr); err != nil {
		return nil, err
	}
	config, err := parseURL(cmp.Or(address, keywordsOf(s)), optionsWithoutFiles...)
	if err != nil {
		// The whole URL may be a secret.
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "connection %q has no valid PostgreSQL address", s.Name).
			WithHint("Write postgres://user@host:5432/database, with special characters percent-encoded. Its options may be %s.", strings.Join(optionsWithoutFiles, ", "))
	}
	config.User, config.Password = cmp.Or(user, config.User), cmp.Or(password, config.Password)
	for _, attempt := range append(config.Fallbacks, &pgconn.FallbackConfig{TLSConfig: config.TLSConfig}) {
		c := attempt.TLSConfig
		if s.Has(connection.SSLCA) && (c == nil || c.InsecureSkipVerify && c.VerifyPeerCertificate == nil) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s of connection %q needs sslmode verify-full or verify-ca", connection.SSLCA, s.Name)
		}
		if c != nil {
			c.RootCAs, c.GetClientCertificate = cmp.Or(certificates.RootCAs, c.RootCAs), certificates.GetClientCertificate
		}
	}
	return config, nil
}

func keywordsOf(s connection.Settings) string {
	var keywords strings.Builder
	add := func(keyword, value string) {
		if value != "" {
			fmt.Fprintf(&keywords, "%s='%s' ", keyword, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
		}
	}
	mode := s.Value(connection.SSLMode)
	if s.Has(connection.SSLCA) {
		mode = cmp.Or(mode, "verify-full")
	}
	add("host", s.Value(connection.Host))
	add("port", s.Value(connection.Port))
	add("dbname", s.Value(connection.Database))
	add("user", s.Value(connection.Username))
	add("sslmode", mode)
	return keywords.String()
}
