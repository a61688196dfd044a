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
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func textColumns(names ...string) []types.Column {
	columns := make([]types.Column, len(names))
	for i, name := range names {
		columns[i] = textColumn(name)
	}
	return columns
}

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
		if known, err := findSetting(tree.Name); err == nil {
			return textColumns(known.name)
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

// plan plans a statement that EXPLAIN accepts. The relation is what it would write, if anything.
func (c *call) plan(statement ast.Statement) (*plan.Relation, *planner.Query, error) {
	switch tree := statement.(type) {
	case *ast.CreateAs:
		return c.planner.CreateAs(tree)
	case *ast.InsertQuery:
		return c.planner.InsertQuery(tree)
	default:
		q, err := c.planner.Query(statement.(*ast.Select))
		return nil, q, err
	}
}

func (c *call) storedPlan(name ast.Name) (*plan.Relation, *planner.Query, error) {
	stored, err := c.query(name)
	if err != nil {
		return nil, nil, err
	}
	q := &planner.Query{Root: stored.Root, Push: true}
	for _, name := range stored.Root.Relations() {
		q.Sources = append(q.Sources, &c.snapshot.Find(name).Relation)
	}
	target, _ := c.snapshot.Relation(stored.Target)
	return target, q, nil
}

func (s *Session) explain(ctx context.Context, c *call, tree *ast.Explain) (*Result, error) {
	if tree.Analyze && !s.e.config.PlanOnly {
		return s.analyze(ctx, c, tree)
	}
	find := func() (*plan.Relation, *planner.Query, error) { return c.storedPlan(tree.Query) }
	if tree.Statement != nil {
		find = func() (*plan.Relation, *planner.Query, error) { return c.plan(tree.Statement) }
	}
	rows, indent := &fixed.Rows{Columns: planColumns}, ""
	if create, creates := tree.Statement.(*ast.CreateAs); creates && create.Replace {
		lines, err := s.explainReplace(ctx, c, create)
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			rows.Add(text(line))
		}
	}
	target, q, err := find()
	if err != nil {
		return nil, err
	}
	if target != nil {
		location, _ := whereAndHow(target.Connector)
		rows.Add(text(fmt.Sprintf("Write %s %s (%s)", target.Kind, target.Name, strings.TrimSpace(string(target.Connector.Kind)+" "+location))))
		indent = "  "
	}
	for _, line := range planner.Explain(q) {
		rows.Add(text(indent + line))
	}
	return rowsResult("EXPLAIN", rows), nil
}
