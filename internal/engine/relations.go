package engine

import (
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Relation returns the definition of a relation, which the caller must not change.
func (e *Engine) Relation(name string) (*plan.Relation, bool) {
	return e.catalog.Load().Relation(name)
}

// connector returns what serves a relation, which offline may not be what it names.
func (e *Engine) connector(r *plan.Relation) plan.ConnectorKind {
	if e.config.Offline && r.Connector.Kind == plan.Kafka {
		return plan.Native
	}
	return r.Connector.Kind
}

// isLog reports whether a relation is a stream kept in the data directory.
func (e *Engine) isLog(r *plan.Relation) bool {
	return r.Kind == plan.Stream && e.connector(r) == plan.Native
}

// isStoredTable reports whether a relation is a table whose rows are kept in the data directory.
func (e *Engine) isStoredTable(r *plan.Relation) bool {
	return r.Kind == plan.Table && (r.Derived && r.Connector.Kind != plan.Blackhole || e.connector(r) == plan.Native)
}

// hasSink reports whether what queries write to a relation leaves the data directory.
func (e *Engine) hasSink(r *plan.Relation) bool {
	kind := e.connector(r)
	return kind != plan.Native && kind != plan.Blackhole && !e.config.PlanOnly
}

// present returns a relation of an earlier snapshot as it now is, or says that it was dropped.
func (e *Engine) present(r *plan.Relation) (*catalog.Relation, error) {
	if present := e.catalog.Load().Present(r); present != nil {
		return present, nil
	}
	return nil, dropped(r)
}

func dropped(r *plan.Relation) error {
	return sqlerr.New(sqlerr.UndefinedTable, "%s %q was dropped", r.Kind, r.Name)
}

// relation finds what a name means, which may be one of PostgreSQL's catalogs without its schema.
func (c *call) relation(name ast.Name) (*catalog.Relation, error) {
	r, err := c.planner.Relation(name)
	if err != nil {
		return nil, err
	}
	return c.snapshot.Find(r.Name), nil
}

func dropWord(kind plan.RelationKind) string {
	if kind == plan.SavedQuery {
		return "VIEW"
	}
	return kindWord(kind == plan.Table)
}

func kindWord(table bool) string {
	if table {
		return "TABLE"
	}
	return "STREAM"
}
