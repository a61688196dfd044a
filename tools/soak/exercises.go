package main

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// exercise makes something under a name, uses it, and leaves nothing of it.
type exercise struct {
	name  string
	kafka bool
	do    func(ctx context.Context, s *soak, name string) error
}

var exercises = []exercise{
	{name: "windows", do: script(`
		CREATE TABLE @ AS SELECT v, count(DISTINCT note) AS n FROM events WINDOW HOPPING (SIZE 4 SECONDS, ADVANCE BY 2 SECONDS) GROUP BY v EMIT FINAL;
		CREATE TABLE @_s AS SELECT v, count(*) AS n FROM events WINDOW SESSION (1 SECOND) WHERE k < 5 GROUP BY v;
		FLUSH; EXPLAIN ANALYZE @; PAUSE @; RESUME @; DROP TABLE @; DROP TABLE @_s`)},
	{name: "joins", do: script(`
		CREATE STREAM @ (k INT); INSERT INTO @ VALUES (1), (2);
		CREATE STREAM @_j AS SELECT a.k, b.note FROM @ a JOIN events b WITHIN 1 SECOND ON a.k = b.k;
		CREATE TABLE @_t AS SELECT n, count(*) AS keys FROM totals GROUP BY n;
		FLUSH; SELECT count(*) FROM @_j; DROP TABLE @_t; DROP STREAM @_j; DROP STREAM @`)},
	{name: "replacing", do: script(`
		CREATE STREAM @ (k INT); INSERT INTO @ VALUES (1), (2);
		CREATE TABLE @_t AS SELECT k, count(*) AS n FROM @ GROUP BY k; FLUSH;
		CREATE OR REPLACE TABLE @_t AS SELECT k, count(*) AS n, sum(k) AS total FROM @ WHERE k > 1 GROUP BY k;
		FLUSH; DROP TABLE @_t; DROP STREAM @`)},
	{name: "files", do: throughFiles},
	{name: "cursors", do: script(`
		DECLARE @ CURSOR FOR SELECT * FROM totals EMIT CHANGES; FETCH 5 FROM @; CLOSE @;
		SELECT * FROM events EMIT CHANGES LIMIT 5; SELECT * FROM recent ORDER BY n LIMIT 1; SELECT * FROM totals WHERE k = 1;
		CREATE USER @; GRANT SELECT ON totals TO @; DROP USER @`)},
	{name: "a Postgres client that vanishes", do: vanishFromPostgres},
	{name: "an HTTP client that vanishes", do: vanishFromHTTP},
	{name: "Kafka", kafka: true, do: throughKafka},
}

// script runs statements in which @ stands for the name.
func script(sql string) func(context.Context, *soak, string) error {
	return func(ctx context.Context, s *soak, name string) error {
		return s.exec(ctx, strings.ReplaceAll(sql, "@", name))
	}
}

func throughFiles(ctx context.Context, s *soak, name string) error {
	folder := filepath.Join(s.folder, filesFolder, name)
	return errors.Join(script(`
		CREATE STREAM @ WITH (CONNECTOR='file', PATH='@', FORMAT='JSON') AS SELECT k, note FROM events WHERE v = 0; FLUSH;
		CREATE STREAM @_in (k INT) WITH (CONNECTOR='file', PATH='@/*.jsonl', FORMAT='JSON', FOLLOW=true);
		CREATE TABLE @_n WITH (CONNECTOR='blackhole') AS SELECT k, count(*) AS n FROM @_in GROUP BY k;
		FLUSH; DROP TABLE @_n; DROP STREAM @_in; DROP STREAM @`)(ctx, s, name), os.RemoveAll(folder))
}

func throughKafka(ctx context.Context, s *soak, name string) error {
	return script(`
		SET 'auto.offset.reset'='latest';
		CREATE TABLE @ WITH (KAFKA_TOPIC='`+s.prefix+`_out', PARTITIONS=1) AS SELECT k, sum(v) AS total FROM topic GROUP BY k;
		SET 'auto.offset.reset'='earliest';
		INSERT INTO topic VALUES (1, 1), (2, 2); FLUSH; DROP TABLE @`)(ctx, s, name)
}

func vanishFromPostgres(ctx context.Context, s *soak, name string) error {
	conn, err := s.server.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.PgConn().Conn().Close()
	if _, err := conn.Exec(ctx, "DECLARE "+name+" CURSOR FOR SELECT * FROM names EMIT CHANGES; BEGIN; INSERT INTO events VALUES (1, 1, 'lost', now())"); err != nil {
		return err
	}
	results := conn.PgConn().Exec(ctx, "SELECT * FROM totals EMIT CHANGES")
	if !results.NextResult() || !results.ResultReader().NextRow() {
		return errors.Join(errors.New("no row came"), results.Close())
	}
	return nil
}

func vanishFromHTTP(ctx context.Context, s *soak, _ string) error {
	body, err := s.request(ctx, http.MethodPost, "/v1/sql", "SELECT k, count(*) FROM events WINDOW TUMBLING (SIZE 1 SECOND) GROUP BY k EMIT CHANGES")
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), `{"row"`) {
			_, err := s.get(ctx, "/v1/graph")
			return err
		}
	}
	return errors.Join(errors.New("no row came"), lines.Err())
}
