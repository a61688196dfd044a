package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	dataFolder, filesFolder = "data", "files"
	// patience bounds each step. Only one that fails takes it.
	patience = time.Minute
)

// soak is a server and its clients.
type soak struct {
	options
	folder string
	server *rig.Server
	conn   *pgx.Conn
	broker *rig.Kafka
	// prefix begins the names of its topics and queries, of which it has made count.
	prefix string
	count  int
}

// lasting is what runs from start to end. Each part keeps only recent rows, or only so many keys.
// Without a WATERMARK, the join would keep a day of the table's versions.
const lasting = `
CREATE STREAM events (k INT, v INT, note VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH (RETENTION='10 seconds');
CREATE TABLE names (k INT PRIMARY KEY, name VARCHAR) WITH (RETENTION='10 seconds');
CREATE TABLE totals AS SELECT k, count(*) AS n FROM events GROUP BY k;
CREATE TABLE recent AS SELECT e.k, count(*) AS n, max(n.name) AS name FROM events e LEFT JOIN names n ON e.k = n.k
  WINDOW TUMBLING (SIZE 1 SECOND, GRACE PERIOD 1 SECOND, RETENTION 5 SECONDS) GROUP BY e.k`

func (s *soak) open(ctx context.Context) (err error) {
	s.prefix = rig.UniqueName("soak")
	if s.folder, err = os.MkdirTemp("", "soak-"); err != nil {
		return err
	}
	if s.program == "" {
		if s.program, err = rig.Build(ctx, s.folder); err != nil {
			return err
		}
	}
	files := filepath.Join(s.folder, filesFolder)
	if err := os.Mkdir(files, 0o700); err != nil {
		return err
	}
	// With little memory the caches are soon full, and cannot hide a leak or be taken for one.
	flags := []string{"--data-dir", filepath.Join(s.folder, dataFolder), "--file-root", files, "--memory-limit", "96MiB"}
	setUp := lasting
	if s.kafka != "" {
		if s.broker, err = rig.NewKafka(s.kafka); err != nil {
			return err
		}
		flags = append(flags, "--kafka", s.kafka)
		setUp += fmt.Sprintf("; CREATE STREAM topic (k INT KEY, v INT) WITH (KAFKA_TOPIC='%s', VALUE_FORMAT='JSON', PARTITIONS=2)", s.prefix)
	}
	if s.server, err = rig.Serve(s.program, os.Stderr, flags...); err != nil {
		return err
	}
	if s.conn, err = s.server.Connect(ctx); err != nil {
		return err
	}
	return s.exec(ctx, setUp)
}

func (s *soak) close() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if s.server != nil {
		err = s.server.Stop(ctx)
	}
	if s.broker != nil {
		defer s.broker.Close()
		err = errors.Join(err, s.broker.DeleteTopics(ctx, s.prefix))
	}
	return errors.Join(err, os.RemoveAll(s.folder))
}

// round does each exercise once, under a name that has not been used, so that whatever is kept by name shows as a leak.
func (s *soak) round(ctx context.Context) error {
	for _, e := range exercises {
		if e.kafka && s.broker == nil {
			continue
		}
		time.Sleep(s.pause)
		s.count++
		step, cancel := context.WithTimeout(ctx, patience)
		err := s.feed(step)
		if err == nil {
			err = e.do(step, s, fmt.Sprintf("%s_%d", s.prefix, s.count))
		}
		if cancel(); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return nil
}

// feed is the steady load: new events, and changes to a table.
func (s *soak) feed(ctx context.Context) error {
	var events, names []string
	for i := range 50 {
		events = append(events, fmt.Sprintf("(%d, %d, md5('%d %[1]d'), now())", i, i%25, s.count))
		names = append(names, fmt.Sprintf("(%d, md5('%[1]d %d'))", i, s.count))
	}
	return s.exec(ctx, "INSERT INTO events VALUES "+strings.Join(events, ",")+"; INSERT INTO names VALUES "+strings.Join(names, ","))
}

func (s *soak) exec(ctx context.Context, sql string) error {
	_, err := rig.Rows(ctx, s.conn, sql)
	return err
}

// request returns the body of a reply that has succeeded.
func (s *soak) request(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	r, err := http.NewRequestWithContext(ctx, method, s.server.URL()+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.SetBasicAuth(rig.User, s.server.Password)
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(response.Body) // The status is reason enough.
		return nil, fmt.Errorf("%s: %s: %s", path, response.Status, reason)
	}
	return response.Body, nil
}

func (s *soak) get(ctx context.Context, path string) (string, error) {
	body, err := s.request(ctx, http.MethodGet, path, "")
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	return string(text), err
}
