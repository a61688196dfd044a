package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/types"
)

// try runs a statement and returns its rows.
func (r *run) try(ctx context.Context, statementSQL string) (rows []row, err error) {
	statement, err := r.session.Parse(sql.Statement{Text: statementSQL})
	if err != nil {
		return nil, err
	}
	result, err := r.session.Execute(ctx, statement, nil)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for {
		b, err := result.Next(ctx)
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		for _, i := range b.Sel {
			values := row{}
			for position, c := range result.Columns {
				values[c.Name] = r.convert(b.Cols[position].Get(i))
			}
			rows = append(rows, values)
		}
	}
}

// query runs a statement that must succeed.
func (r *run) query(statementSQL string) []row {
	rows, err := r.try(r.ctx, statementSQL)
	if err != nil {
		r.fail("%.1000s: %s", statementSQL, describe(err))
	}
	return rows
}

// flush returns once every query has caught up, and the cursors' rows have been fetched.
func (r *run) flush() {
	for r.skipped = true; r.skipped; {
		r.skipped = false
		r.query("FLUSH")
		for _, c := range []*cursor{r.cursor, r.subscriber} {
			if c != nil {
				c.rows = append(c.rows, r.query("FETCH ALL FROM "+c.name)...)
			}
		}
	}
}

func (r *run) convert(v types.Value) value {
	switch {
	case v.Null:
		return value{}
	case v.Type.Kind == types.String:
		return text(strings.Clone(v.Str))
	case v.Type.Kind == types.Timestamp:
		return number(float64(v.Int) / 1000)
	case v.Type.Layout() == types.Ints:
		return number(v.Int)
	}
	n, err := strconv.ParseFloat(v.String(), 64)
	r.must(err)
	return number(n)
}

// readSink returns the rows of the file sink, in the order in which they were written.
func (r *run) readSink() (rows []row) {
	contents := stableCopy(r.disk.sinkFolder)
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		if filepath.Dir(path) != r.disk.sinkFolder || filepath.Ext(path) != fileSuffix {
			continue
		}
		for line := range strings.Lines(contents[path]) {
			var fields map[string]any
			r.must(json.Unmarshal([]byte(line), &fields))
			values := row{}
			for name, field := range fields {
				switch field := field.(type) {
				case float64:
					values[name] = number(field)
				case bool:
					values[name] = boolean(field)
				case string:
					values[name] = r.parseText(name, field)
				}
			}
			rows = append(rows, values)
		}
	}
	return rows
}

func (r *run) parseText(name, field string) value {
	if name != startColumn && name != endColumn {
		return text(field)
	}
	micros, err := types.ParseTimestamp(field)
	r.must(err)
	return r.convert(types.IntValue(types.Timestamp, micros))
}
