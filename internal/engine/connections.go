package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/postgres"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func (s *Session) createConnection(ctx context.Context, c *call, tree *ast.CreateConnection) error {
	name, kind := tree.Name.Text, plan.ConnectionKind(tree.Kind)
	switch old := c.snapshot.Connection(name); {
	case strings.EqualFold(name, plan.DefaultConnection):
		return sqlerr.New(sqlerr.DuplicateObject, "the name %q stands for what the command line gives", name)
	case old == nil:
	case tree.IfNotExists:
		s.notify(sqlerr.New(sqlerr.Success, "connection %q already exists, skipping", name))
		return nil
	case !tree.Replace:
		return sqlerr.New(sqlerr.DuplicateObject, "connection %q already exists", name).WithHint("Use CREATE OR REPLACE, or ALTER CONNECTION.")
	case old.Kind != kind:
		return sqlerr.New(sqlerr.WrongObjectType, "connection %q is of type %s, which cannot change", name, old.Kind).WithHint("DROP it first.")
	}
	return s.defineConnection(ctx, c, plan.Connection{Name: name, Kind: kind}, tree.Properties, nil)
}

func (s *Session) alterConnection(ctx context.Context, c *call, tree *ast.AlterConnection) error {
	old := c.snapshot.Connection(tree.Name.Text)
	if old == nil {
		return errNoConnection(tree.Name)
	}
	return s.defineConnection(ctx, c, *old, tree.Set, tree.Reset)
}

func errNoConnection(name ast.Name) error {
	return sqlerr.New(sqlerr.UndefinedObject, "connection %q does not exist", name.Text).At(name.Pos).WithHint("SHOW CONNECTIONS lists them.")
}

// defineConnection stores base with some changes, and restarts the queries that use it, even those that have failed.
func (s *Session) defineConnection(ctx context.Context, c *call, base plan.Connection, set []ast.ConnectionProperty, reset []string) error {
	given := make([]connection.Given, len(set))
	for i, p := range set {
		given[i] = connection.Given{Name: p.Name, Setting: plan.Setting{From: plan.Origin(p.From), Text: p.Value}}
	}
	defined, err := connection.Define(base, given, reset)
	if err != nil {
		return err
	}
	if name, has := defined.Properties[connection.SchemaRegistry]; has {
		registry, err := c.planner.Connection(ast.Name{Text: name.Text}, plan.RegistryConnection)
		if err != nil {
			return err
		}
		defined.Properties[connection.SchemaRegistry] = plan.Setting{Text: cmp.Or(registry.Name, plan.DefaultConnection)}
	}
	if err := s.e.tryConnection(ctx, defined); connectors.IsOutage(err) {
		warning := sqlerr.From(err)
		warning.Code = sqlerr.Warning
		s.notify(warning)
	} else if err != nil {
		return err
	}
	if err := s.editCatalog(func(edit *catalog.Edit) { edit.PutConnection(defined) }); err != nil {
		return err
	}
	s.e.links.forget(defined.Name)
	snapshot := s.e.catalog.Load().Snapshot
	uses := func(relation string) bool {
		return linkOf(snapshot, snapshot.Find(relation).Connector).uses(defined.Name)
	}
	users := slices.DeleteFunc(snapshot.Queries(), func(q *catalog.Query) bool { return !uses(q.Target) && !slices.ContainsFunc(q.Sources(), uses) })
	if s.e.node != nil {
		return s.revise(ctx, users, func(*catalog.Edit, *catalog.Query) {})
	}
	for _, q := range users {
		p := s.e.persistent(q)
		p.halt()
		p.closePublisher()
		p.activate(false)
	}
	return nil
}

// tryConnection reads a connection's secrets and logs in, unless the engine is offline.
func (e *Engine) tryConnection(ctx context.Context, c *plan.Connection) error {
	if e.config.Offline {
		return nil
	}
	settings := e.settingsOf(c)
	if err := settings.Check(); err != nil {
		return err
	}
	switch c.Kind {
	case plan.PostgresConnection:
		return postgres.Ping(ctx, settings)
	case plan.RegistryConnection:
		return registry.Ping(ctx, settings)
	default:
		cluster := kafka.NewClusterWith(settings)
		defer cluster.Close()
		return cluster.Ping(ctx)
	}
}

func (s *Session) dropConnection(c *call, tree *ast.DropConnection) error {
	name := tree.Name.Text
	switch users := usersOfConnection(c.snapshot, name); {
	case c.snapshot.Connection(name) == nil && tree.IfExists:
		s.notify(sqlerr.New(sqlerr.Success, "connection %q does not exist, skipping", name))
		return nil
	case c.snapshot.Connection(name) == nil:
		return errNoConnection(tree.Name)
	case len(users) > 0:
		return sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop connection %q because it is used by %s", name, strings.Join(users, ", ")).
			At(tree.Name.Pos).WithHint("DROP those first. To change it, use ALTER CONNECTION.")
	}
	if err := s.pruneCatalog(func(edit *catalog.Edit) { edit.DeleteConnection(name) }); err != nil {
		return err
	}
	s.e.links.forget(name)
	return nil
}

// usersOfConnection returns the quoted names of the relations and connections that name a connection.
func usersOfConnection(snapshot *catalog.Snapshot, name string) (users []string) {
	for _, relation := range snapshot.Names() {
		if c := snapshot.Find(relation).Connector; c.Connection == name || c.Registry == name {
			users = append(users, sql.QuoteIdentifier(relation))
		}
	}
	for _, c := range snapshot.Connections() {
		if c.Properties[connection.SchemaRegistry].Text == name {
			users = append(users, sql.QuoteIdentifier(c.Name))
		}
	}
	return users
}

var connectionColumns = textColumns("name", "type", "properties", "used_by")

func listConnections(rows *fixed.Rows, snapshot *catalog.Snapshot) {
	for _, c := range snapshot.Connections() {
		var properties []string
		for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
			properties = append(properties, name+"="+c.Properties[name].String())
		}
		rows.Add(text(c.Name), text(string(c.Kind)), text(strings.Join(properties, ", ")), optionalText(strings.Join(usersOfConnection(snapshot, c.Name), ", ")))
	}
}
