// Package postgres writes a relation to a PostgreSQL table, exactly once. A
// stream is appended, and a table is kept equal by upserts and deletes.
//
// Each writer has a row in the table chronos_commits, in the target's schema:
//
//	writer   text PRIMARY KEY
//	position bigint NOT NULL  -- how far the writer's output has been published
//	instance bigint NOT NULL  -- counts recoveries: only the latest may publish
//
// A publication changes that row first, in the data's transaction. So recovery,
// which changes it too, waits for a killed client's commit to land or fail.
//
// A sink belongs to one goroutine. No error holds the URL's password.
package postgres

import (
	"context"
	"errors"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// begin starts every transaction. Its settings are local, to suit connection poolers.
// The timeouts and keepalives free the locks of a client that vanished, and show a
// blocked one as an outage. A commit must be durable, since the outbox then drops
// its rows. Keys are found by index whatever the statistics say.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL lock_timeout = '10s';
	SET LOCAL idle_in_transaction_session_timeout = '60s';
	SET LOCAL tcp_keepalives_idle = 30;
	SET LOCAL tcp_keepalives_interval = 5;
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
	SET LOCAL enable_seqscan = off;
	SET LOCAL enable_hashjoin = off;
	SET LOCAL enable_mergejoin = off;
	SET LOCAL jit = off`

type sink struct {
	configure func() (*pgx.ConnConfig, error)
	table     *table
	writer    string
	// conn is nil until Recover succeeds, and again after any error.
	conn               *pgx.Conn
	position, instance int64
}

// NewSink returns a sink for the table that r names, as table or schema.table,
// with case kept. It connects in Recover. Sinks with the same writer are
// instances of one another: the last to recover shuts the others out.
func NewSink(r *plan.Relation, writer string) (connectors.Sink, error) {
	config, err := parseURL(r.Connector.Postgres.URL)
	if err != nil {
		return nil, err
	}
	return newSink(func() (*pgx.ConnConfig, error) { return config, nil }, r, writer)
}

func newSink(configure func() (*pgx.ConnConfig, error), r *plan.Relation, writer string) (connectors.Sink, error) {
	t, err := newTable(r)
	if err != nil {
		return nil, err
	}
	return &sink{configure: configure, table: t, writer: writer}, nil
}

// Close also rolls back any open transaction.
func (s *sink) Close() {
	if s.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		_ = s.conn.Close(ctx)
		s.conn = nil
	}
}

func (s *sink) Recover(ctx context.Context) (_ int64, err error) {
	s.Close()
	config, err := s.configure()
	if err != nil {
		return 0, err
	}
	if s.conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return 0, s.explain(err)
	}
	if err := s.transact(ctx, func() error { return s.table.ensure(ctx, s.conn) }); err != nil {
		return 0, err
	}
	err = s.transact(ctx, func() error {
		return s.conn.QueryRow(ctx, `INSERT INTO `+s.table.commits+` AS c (writer, position, instance) VALUES ($1, 0, 1)
			ON CONFLICT (writer) DO UPDATE SET instance = c.instance + 1
			RETURNING position, instance`, s.writer).Scan(&s.position, &s.instance)
	})
	if err != nil {
		return 0, err
	}
	return s.position, nil
}

func (s *sink) Publish(ctx context.Context, from, to int64, rows iter.Seq2[*batch.Batch, error]) error {
	if s.conn == nil || from < s.position {
		return sqlerr.New(sqlerr.InternalError, "the sink of PostgreSQL table %s is not ready for position %d", s.table.name, from)
	}
	changes, err := gather(s.table.relation, rows)
	if err != nil {
		return err
	}
	err = s.transact(ctx, func() error {
		tag, err := s.conn.Exec(ctx, `UPDATE `+s.table.commits+` SET position = $1 WHERE writer = $2 AND position = $3 AND instance = $4`,
			to, s.writer, s.position, s.instance)
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return sqlerr.New(sqlerr.ObjectInUse, "another instance of this query has taken over writing to PostgreSQL table %s", s.table.name).
				WithDetail("The row of writer %s in %s has changed.", s.writer, s.table.commits).
				WithHint("Check for a server running on a copy of this data directory.")
		}
		return s.apply(ctx, changes)
	})
	if err == nil {
		s.position = to
	}
	return err
}

// transact runs work in a transaction, and explains any failure.
func (s *sink) transact(ctx context.Context, work func() error) error {
	_, err := s.conn.Exec(ctx, begin)
	if err == nil {
		err = work()
	}
	if err == nil {
		_, err = s.conn.Exec(ctx, "COMMIT")
	}
	if err == nil {
		return nil
	}
	s.Close()
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return s.explain(err)
}

// apply writes changes. If the server refuses their data, halving finds the first row to blame.
func (s *sink) apply(ctx context.Context, changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	if _, err := s.conn.Exec(ctx, "SAVEPOINT attempt"); err != nil {
		return err
	}
	err := s.table.write(ctx, s.conn.PgConn(), changes)
	if !refusesData(err) {
		return err
	}
	if len(changes) == 1 {
		return &connectors.RowError{Position: changes[0].position, Err: s.explain(err)}
	}
	if _, err := s.conn.Exec(ctx, "ROLLBACK TO attempt"); err != nil {
		return err
	}
	half := len(changes) / 2
	if err := s.apply(ctx, changes[:half]); err != nil {
		return err
	}
	return s.apply(ctx, changes[half:])
}
