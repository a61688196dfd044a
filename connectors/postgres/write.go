package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// statementBytes bounds the data of one statement, and so the memory of both ends.
const statementBytes = 4 << 20

// write applies changes, of which no two have the same key.
func (t *table) write(ctx context.Context, conn *pgconn.PgConn, changes []change) error {
	write := t.copy
	if t.relation.Kind == plan.Table {
		write = t.merge
	}
	for len(changes) > 0 {
		n := 0
		for size := 0; n < len(changes) && size < statementBytes; n++ {
			size += len(changes[n].fields)
		}
		if err := write(ctx, conn, changes[:n]); err != nil {
			return err
		}
		changes = changes[n:]
	}
	return nil
}

func (t *table) copy(ctx context.Context, conn *pgconn.PgConn, changes []change) error {
	// The signature, no flags and no header extension.
	data := []byte("PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00")
	for _, c := range changes {
		data = append(bigEndian.AppendUint16(data, uint16(len(t.columns))), c.fields...)
	}
	const trailer = "\xff\xff"
	_, err := conn.CopyFrom(ctx, bytes.NewReader(append(data, trailer...)),
		fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", t.name, strings.Join(t.columns, ", ")))
	return err
}

// merge sends the changes of each shape as one array for each column.
func (t *table) merge(ctx context.Context, conn *pgconn.PgConn, changes []change) error {
	var shapes []shape
	groups := map[shape][]string{}
	for _, c := range changes {
		if groups[c.shape] == nil {
			shapes = append(shapes, c.shape)
		}
		groups[c.shape] = append(groups[c.shape], c.fields)
	}
	// Deletions come first, as they may free values of the user's other unique columns.
	for _, deleted := range []bool{true, false} {
		for _, s := range shapes {
			if s.deleted != deleted {
				continue
			}
			positions := t.positions(s)
			arrays := t.arrays(positions, groups[s])
			for _, statement := range t.statements(s, positions) {
				if _, err := conn.ExecParams(ctx, statement, arrays, nil, []int16{pgtype.BinaryFormatCode}, nil).Close(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// positions lists the columns that changes of a shape have fields for.
func (t *table) positions(s shape) []int {
	if s.deleted {
		return t.relation.Key
	}
	all := make([]int, len(t.columns))
	for i := range all {
		all[i] = i
	}
	return all
}

// arrays turns rows of fields into a binary array for each column.
func (t *table) arrays(positions []int, rows []string) [][]byte {
	arrays := make([][]byte, len(positions))
	for i, position := range positions {
		arrays[i] = appendArrayHeader(nil, mergedKind(t.relation.Columns[position].Type), len(rows))
	}
	for _, row := range rows {
		rest := batch.BytesOf(row)
		for i := range arrays {
			var field []byte
			field, rest = cutField(rest)
			arrays[i] = append(arrays[i], field...)
		}
	}
	return arrays
}

// statements returns the SQL that applies changes of one shape, given as arrays.
// Each key column is matched by = or by IS NULL, because an index can serve
// those and not IS NOT DISTINCT FROM.
func (t *table) statements(s shape, positions []int) []string {
	if len(positions) == 0 {
		return []string{"DELETE FROM " + t.name}
	}
	var arrays, given, typed, others []string
	for i, position := range positions {
		own := t.relation.Columns[position].Type
		arrays = append(arrays, fmt.Sprintf("$%d::%s[]", i+1, serverTypes[mergedKind(own)].name))
		given, typed = append(given, t.columns[position]), append(typed, t.columns[position])
		if own.Nested() {
			typed[i] += "::" + typeName(own)
		}
		if !slices.Contains(t.relation.Key, position) {
			others = append(others, t.columns[position])
		}
	}
	columns := strings.Join(given, ", ")
	source := fmt.Sprintf("(SELECT %s FROM unnest(%s) AS u (%s)) AS s", strings.Join(typed, ", "), strings.Join(arrays, ", "), columns)
	match := "true"
	for i, column := range t.key {
		if s.nullKeys&(1<<i) != 0 {
			match += fmt.Sprintf(" AND t.%s IS NULL", column)
		} else {
			match += fmt.Sprintf(" AND t.%s = s.%[1]s", column)
		}
	}
	if s.deleted {
		return []string{fmt.Sprintf("DELETE FROM %s AS t USING %s WHERE %s", t.name, source, match)}
	}

	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM %s", t.name, columns, source)
	if s.nullKeys == 0 && len(t.key) > 0 {
		action := "NOTHING"
		if len(others) > 0 {
			action = "UPDATE SET " + each(others, "%s = excluded.%[1]s", ", ")
		}
		return []string{fmt.Sprintf("%s ON CONFLICT (%s) DO %s", insert, strings.Join(t.key, ", "), action)}
	}
	// To most unique indexes, a key with a NULL conflicts with nothing.
	var statements []string
	if len(others) > 0 {
		statements = append(statements, fmt.Sprintf("UPDATE %s AS t SET %s FROM %s WHERE %s", t.name, each(others, "%s = s.%[1]s", ", "), source, match))
	}
	return append(statements, fmt.Sprintf("%s WHERE NOT EXISTS (SELECT FROM %s AS t WHERE %s)", insert, t.name, match))
}
