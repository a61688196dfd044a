package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// SQLSTATEs, or their classes.
var (
	passing = []string{
		"08",    // connection exception
		"25006", // read-only transaction: a standby during a failover
		"25P03", // idle in transaction for too long
		"40",    // deadlock or serialization failure
		"53",    // disk full, out of memory, too many connections
		"55P03", // lock not available
		"57",    // shutdown, start-up, cancellation
		"58",    // I/O error
	}
	aboutData = []string{
		"22",    // data exception
		"23",    // constraint violation
		"54000", // a row or index entry that is too large
		"P0001", // raised by a trigger
	}
)

func hasCode(err error, prefixes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(refusal.Code, prefix) })
}

func refusesData(err error) bool { return hasCode(err, aboutData...) }

func (s *sink) explain(err error) error {
	return explain(err, "cannot write to PostgreSQL table "+s.table.name)
}

// explain words a failure, and makes it an Outage if it may pass. Errors that are worded already pass through.
func explain(err error, cannot string) error {
	if _, worded := errors.AsType[*sqlerr.Error](err); worded || errors.Is(err, context.Canceled) {
		return err
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		worded := sqlerr.New(sqlerr.Code(refusal.Code), "%s: %s", cannot, refusal.Message)
		worded.Detail, worded.Hint = refusal.Detail, refusal.Hint
		if hasCode(err, passing...) {
			return &connectors.Outage{Err: worded}
		}
		return worded
	}
	worded := sqlerr.New(sqlerr.ConnectionFailure, "%s: %v", cannot, err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return worded
	}
	return &connectors.Outage{Err: worded}
}
