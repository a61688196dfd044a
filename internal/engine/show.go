package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/connectors/postgres"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/setting"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	planColumns     = textColumns("QUERY PLAN")
	relationColumns = textColumns("name", "connector", "location", "format")
	listingColumns  = map[ast.Listing][]types.Column{
		ast.Streams:     relationColumns,
		ast.Tables:      relationColumns,
		ast.Queries:     textColumns("name", "state", "source", "target", "error", "replacement"),
		ast.Functions:   textColumns("name", "kind", "signature", "summary"),
		ast.Settings:    textColumns("name", "setting", "description"),
		ast.Variables:   textColumns("name", "value"),
		ast.Views:       textColumns("name", "definition"),
		ast.Types:       textColumns("name", "type"),
		ast.Connections: connectionColumns,
		ast.Backups:     backupColumns,
		ast.Users:       userColumns,
		ast.Grants:      grantColumns,
	}
)

// reportColumns returns the columns of a statement that reports on the engine, or nil.
func reportColumns(statement ast.Statement) []types.Column {
	switch tree := statement.(type) {
	case *ast.Show:
		return listingColumns[tree.What]
	case *ast.ShowSetting:
		if known, err := setting.Find(tree.Name); err == nil {
			return textColumns(known.Name)
		}
	case *ast.Describe:
		return descriptionColumns(tree)
	case *ast.ShowTopics:
		return topicColumns(tree.Extended)
	case *ast.Print:
		return printColumns
	case *ast.Backup:
		return backupColumns
	}
	return nil
}

func (s *Session) show(ctx context.Context, c *call, tree *ast.Show) (_ *Result, err error) {
	rows := &fixed.Rows{Columns: listingColumns[tree.What]}
	switch tree.What {
	case ast.Streams:
		listRelations(rows, c.snapshot, plan.Stream)
	case ast.Tables:
		listRelations(rows, c.snapshot, plan.Table)
	case ast.Views:
		listViews(rows, c.snapshot)
	case ast.Types:
		listTypes(rows, c.snapshot)
	case ast.Connections:
		listConnections(rows, c.snapshot)
	case ast.Queries:
		err = s.e.summarizeQueries(rows)
	case ast.Functions:
		err = listFunctions(rows, tree.Function)
	case ast.Variables:
		s.listVariables(rows)
	case ast.Settings:
		s.listSettings(rows)
	case ast.Users:
		listUsers(rows, c.rights)
	case ast.Grants:
		listGrants(rows, c.rights)
	case ast.Backups:
		err = s.listBackups(ctx, rows)
	}
	c.rights.hideListed(rows, tree.What)
	return rowsResult("SHOW", rows), err
}

// summarizeQueries gives the columns of chronos.queries that SHOW QUERIES has.
func (e *Engine) summarizeQueries(rows *fixed.Rows) error {
	all, err := e.view(queriesName)
	for _, row := range all.Values {
		var some []types.Value
		for _, wanted := range rows.Columns {
			some = append(some, row[slices.Index(all.Columns, wanted)])
		}
		rows.Add(some...)
	}
	return err
}

func listRelations(rows *fixed.Rows, snapshot *catalog.Snapshot, kind plan.RelationKind) {
	for _, name := range snapshot.Names() {
		if r := snapshot.Find(name); r.Kind == kind && r.ID >= catalog.FirstID {
			location, format := whereAndHow(r.Connector)
			rows.Add(text(r.Name), text(string(r.Connector.Kind)), optionalText(location), optionalText(format))
		}
	}
}

// whereAndHow describes a connector, without its secrets.
func whereAndHow(c plan.Connector) (location, format string) {
	var on string
	if c.Connection != "" {
		on = " on " + c.Connection
	}
	switch c.Kind {
	case plan.Kafka:
		return c.Kafka.Topic + on, fmt.Sprintf("key %s, value %s", c.Kafka.KeyFormat, c.Kafka.ValueFormat)
	case plan.File:
		return c.File.Path, string(c.File.Format)
	case plan.Postgres:
		return c.Postgres.Table + cmp.Or(on, " at "+postgres.Redact(c.Postgres.URL)), ""
	default:
		return "", ""
	}
}

// listFunctions lists them all, unless only is given.
func listFunctions(rows *fixed.Rows, only ast.Name) error {
	for kind, docs := range planner.Functions() {
		for _, doc := range docs {
			if only.Text == "" || strings.EqualFold(only.Text, doc.Name) {
				rows.Add(text(doc.Name), text(kind), text(doc.Signature), text(doc.Summary))
			}
		}
	}
	if len(rows.Values) == 0 {
		return sqlerr.New(sqlerr.UndefinedFunction, "function %q does not exist", only.Text).At(only.Pos).WithHint("SHOW FUNCTIONS lists them.")
	}
	slices.SortFunc(rows.Values, func(a, b []types.Value) int {
		return cmp.Or(strings.Compare(a[0].Str, b[0].Str), strings.Compare(a[1].Str, b[1].Str))
	})
	return nil
}
