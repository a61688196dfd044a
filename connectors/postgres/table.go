package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// maxNameBytes is where PostgreSQL would silently cut a name short.
	maxNameBytes  = 63
	maxKeyColumns = 32
	// creationLock is the advisory lock under which sinks create tables, since
	// two CREATE TABLE IF NOT EXISTS can collide. It spells "chronos".
	creationLock = 0x6368726f6e6f73
)

// table is the PostgreSQL side of a relation. All its names are quoted.
type table struct {
	relation      *plan.Relation
	name, commits string
	columns       []string
	// key lists the key's columns. A stream has none.
	key []string
}

func newTable(r *plan.Relation) (*table, error) {
	path := strings.Split(r.Connector.Postgres.Table, ".")
	if len(path) > 2 || slices.Contains(path, "") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid PostgreSQL table name %q", r.Connector.Postgres.Table).
			WithHint("Write TABLE='name' or TABLE='schema.name'.")
	}
	t := &table{
		relation: r,
		name:     pgx.Identifier(path).Sanitize(),
		commits:  pgx.Identifier(append(slices.Clone(path[:len(path)-1]), "chronos_commits")).Sanitize(),
	}
	names := path
	for _, c := range r.Columns {
		names = append(names, c.Name)
		t.columns = append(t.columns, pgx.Identifier{c.Name}.Sanitize())
	}
	for _, name := range names {
		if len(name) > maxNameBytes {
			return nil, sqlerr.New(sqlerr.NameTooLong, "the name %q is longer than the %d bytes that PostgreSQL allows", name, maxNameBytes)
		}
	}
	if r.Kind == plan.Table {
		for _, position := range r.Key {
			t.key = append(t.key, t.columns[position])
		}
	}
	if len(t.key) > maxKeyColumns {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "the key of %q has %d columns, and PostgreSQL can index %d", r.Name, len(t.key), maxKeyColumns)
	}
	return t, nil
}

// existingColumn is a column of a table that is there already.
type existingColumn struct {
	Name, Type string
	// Required is true if an insert must give the column a value.
	Required bool
}

func describe(ctx context.Context, conn *pgx.Conn, name string) ([]existingColumn, error) {
	rows, _ := conn.Query(ctx, `SELECT attname::text, format_type(atttypid, atttypmod), attnotnull AND NOT atthasdef AND attidentity = ''
		FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, name)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[existingColumn])
}

// ensure checks the tables that exist and creates the others, so it needs the right to create only then.
func (t *table) ensure(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", int64(creationLock)); err != nil {
		return err
	}
	existing, err := describe(ctx, conn, t.commits)
	if err == nil && len(existing) == 0 {
		_, err = conn.Exec(ctx, "CREATE TABLE "+t.commits+" (writer text PRIMARY KEY, position bigint NOT NULL, instance bigint NOT NULL)")
	}
	if err == nil {
		existing, err = describe(ctx, conn, t.name)
	}
	if err != nil {
		return err
	}
	if len(existing) > 0 {
		if existing, err = t.widen(ctx, conn, existing); err != nil {
			return err
		}
		return t.check(ctx, conn, existing)
	}
	var version int
	if err := conn.QueryRow(ctx, "SELECT current_setting('server_version_num')::int").Scan(&version); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, t.definition(version))
	return err
}

// widen adds the columns that the relation has gained since it was created, and returns those that the table then has.
func (t *table) widen(ctx context.Context, conn *pgx.Conn, existing []existingColumn) ([]existingColumn, error) {
	var additions []string
	for i, c := range t.relation.Columns {
		if c.Added && !slices.ContainsFunc(existing, func(e existingColumn) bool { return e.Name == c.Name }) {
			additions = append(additions, "ADD COLUMN "+t.columns[i]+" "+typeName(c.Type))
		}
	}
	if len(additions) == 0 {
		return existing, nil
	}
	if _, err := conn.Exec(ctx, "ALTER TABLE "+t.name+" "+strings.Join(additions, ", ")); err != nil {
		return nil, err
	}
	return describe(ctx, conn, t.name)
}

// definition returns the statements that create the table on a server of some version.
func (t *table) definition(version int) string {
	columns := make([]string, len(t.columns))
	for i, c := range t.relation.Columns {
		columns[i] = t.columns[i] + " " + typeName(c.Type)
	}
	create := fmt.Sprintf("CREATE TABLE %s (%s)", t.name, strings.Join(columns, ", "))
	unique := "; CREATE UNIQUE INDEX ON " + t.name
	key := " (" + strings.Join(t.key, ", ") + ")"
	switch {
	case t.relation.Kind != plan.Table:
		return create
	case len(t.key) == 0:
		return create + unique + " ((true))"
	case version >= 15_00_00:
		return create + unique + key + " NULLS NOT DISTINCT"
	default:
		// Within arrays, NULLs are equal.
		return create + unique + key + unique + " (" + each(t.key, "(ARRAY[%s])", ", ") + ") WHERE " + each(t.key, "%s IS NULL", " OR ")
	}
}

// check names every way in which an existing table cannot take the relation's rows.
func (t *table) check(ctx context.Context, conn *pgx.Conn, existing []existingColumn) error {
	var problems []string
	for i, c := range t.relation.Columns {
		at := slices.IndexFunc(existing, func(e existingColumn) bool { return e.Name == c.Name })
		if at < 0 {
			problems = append(problems, fmt.Sprintf("column %s %s is missing", t.columns[i], typeName(c.Type)))
			continue
		}
		if !holds(existing[at].Type, c.Type) {
			problems = append(problems, fmt.Sprintf("column %s is %s, not %s", t.columns[i], existing[at].Type, typeName(c.Type)))
		}
		existing[at].Required = false
	}
	for _, e := range existing {
		if e.Required {
			problems = append(problems, fmt.Sprintf("column %q needs a value and gets none", e.Name))
		}
	}
	if len(problems) > 0 {
		return sqlerr.New(sqlerr.DatatypeMismatch, "PostgreSQL table %s does not match %q: %s", t.name, t.relation.Name, strings.Join(problems, "; ")).
			WithHint("Alter the table, cast or rename the query's columns, or name a new table.")
	}
	if len(t.key) == 0 {
		return nil
	}
	// The planner knows best which indexes can serve an upsert.
	key := strings.Join(t.key, ", ")
	_, err := conn.Exec(ctx, fmt.Sprintf("EXPLAIN INSERT INTO %s DEFAULT VALUES ON CONFLICT (%s) DO NOTHING", t.name, key))
	if hasCode(err, string(sqlerr.InvalidColumnReference)) {
		return sqlerr.New(sqlerr.InvalidColumnReference, "PostgreSQL table %s has no unique index on the key (%s)", t.name, key).
			WithHint("In PostgreSQL, run CREATE UNIQUE INDEX ON %s (%s).", t.name, key)
	}
	return err
}

// each formats every name and joins the results.
func each(names []string, format, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, name)
	}
	return strings.Join(parts, separator)
}
