package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// change is an entry of a sink that keeps a log. A table's changes replace those with the same key.
type change struct {
	key     string
	row     row
	deleted bool
}

// sink is a kind of place that queries write to.
type sink struct {
	name string
	with func(t *trial, target string) string
	// A sink has either a log of changes or the present rows.
	changes func(ctx context.Context, t *trial, q *query, target string) ([]change, error)
	conn    func(t *trial) *pgx.Conn
}

var (
	kafkaSink = &sink{name: "kafka", changes: readTopic, with: func(_ *trial, target string) string {
		return "VALUE_FORMAT='JSON', KAFKA_TOPIC=" + rig.Quote(target)
	}}
	postgresSink = &sink{name: "postgres", conn: func(t *trial) *pgx.Conn { return t.database }, with: func(t *trial, _ string) string {
		return "CONNECTOR='postgres', URL=" + rig.Quote(t.postgres)
	}}
	fileSink = &sink{name: "files", changes: readFiles, with: func(_ *trial, target string) string {
		return "CONNECTOR='file', FORMAT='JSON', ROLL_INTERVAL='300 milliseconds', PATH=" + rig.Quote(target)
	}}
	nativeSink = &sink{name: "native", conn: func(t *trial) *pgx.Conn { return t.conn }, with: func(*trial, string) string {
		return "CONNECTOR='native'"
	}}

	sinks = []*sink{kafkaSink, postgresSink, fileSink, nativeSink}
)

// cell is a JSON number, or a time as files spell it.
type cell int64

func (c *cell) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*int64)(c))
	}
	var at time.Time
	err := at.UnmarshalJSON(text)
	*c = cell(at.UnixMilli())
	return err
}

// object is a row in JSON.
type object map[string]json.RawMessage

func (o object) pick(columns []string) (row, error) {
	values := make([]int64, len(columns))
	for i, name := range columns {
		if err := json.Unmarshal(o[name], (*cell)(&values[i])); err != nil {
			return "", fmt.Errorf("field %s: %w", name, err)
		}
	}
	return rowOf(values...), nil
}

func readTopic(ctx context.Context, t *trial, q *query, topic string) (changes []change, err error) {
	columns := q.columnNames()
	err = t.broker.EachCommitted(ctx, topic, func(record *kgo.Record) (err error) {
		// A key that strayed to another partition would not replace its earlier rows for a consumer either.
		c := change{key: fmt.Sprint(record.Partition, " ", string(record.Key)), deleted: record.Value == nil}
		if len(record.Key) < 8 {
			return fmt.Errorf("the key %q holds no user", record.Key)
		}
		if !c.deleted {
			fields := object{columns[0]: fmt.Append(nil, binary.BigEndian.Uint64(record.Key))}
			if err = json.Unmarshal(record.Value, &fields); err == nil {
				c.row, err = fields.pick(columns)
			}
		}
		changes = append(changes, c)
		return err
	})
	return changes, err
}

func readFiles(_ context.Context, t *trial, q *query, folder string) (changes []change, err error) {
	// Files are named for their first row's position, so they sort in order.
	paths, err := filepath.Glob(filepath.Join(t.filesFolder(), folder, "*.jsonl"))
	for i := 0; err == nil && i < len(paths); i++ {
		if changes, err = appendFile(changes, q.columnNames(), paths[i]); err != nil {
			err = fmt.Errorf("%s: %w", paths[i], err)
		}
	}
	return changes, err
}

func appendFile(changes []change, columns []string, path string) ([]change, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for lines := json.NewDecoder(file); ; {
		var fields object
		if err := lines.Decode(&fields); errors.Is(err, io.EOF) {
			return changes, nil
		} else if err != nil {
			return nil, err
		}
		c := change{
			key:     fmt.Sprintf("%s %s %s", fields[columns[0]], fields["window_start"], fields["window_end"]),
			deleted: string(fields["_op"]) == `"delete"`,
		}
		if !c.deleted {
			if c.row, err = fields.pick(columns); err != nil {
				return nil, err
			}
		}
		changes = append(changes, c)
	}
}

// selectRows reads a relation of Chronos or a table of PostgreSQL.
func selectRows(ctx context.Context, conn *pgx.Conn, columns, relation string) ([]row, error) {
	result, err := conn.Query(ctx, "SELECT "+columns+" FROM "+relation)
	if err != nil {
		return nil, err
	}
	values := make([]int64, strings.Count(columns, ",")+1)
	times, targets := make([]time.Time, len(values)), make([]any, len(values))
	for i, field := range result.FieldDescriptions() {
		if targets[i] = &values[i]; strings.HasPrefix(field.Name, "window_") {
			targets[i] = &times[i]
		}
	}
	var rows []row
	_, err = pgx.ForEachRow(result, targets, func() error {
		for i, at := range times {
			if !at.IsZero() {
				values[i] = at.UnixMilli()
			}
		}
		rows = append(rows, rowOf(values...))
		return nil
	})
	return rows, err
}
