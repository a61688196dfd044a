package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/types"
)

// The values of pg_class.relkind.
const (
	tableKind = "r"
	viewKind  = "v"
	indexKind = "i"
)

// class is a relation as PostgreSQL would have it: a table, a view or the index of a table's key.
type class struct {
	oid        int64
	schema     schema
	name, kind string
	columns    []attribute
	// relation is what the class shows or, for an index, belongs to.
	relation *catalog.Relation
	// index is that of a table with a key, and table that of an index.
	index, table *class
	// key holds the numbers that an index's columns have in its table.
	key []int
}

// attribute is a column that SELECT * gives. They are numbered from 1.
type attribute struct {
	types.Column
	notNull bool
	comment string
}

// classList finds any class by number, or by schema and name.
type classList struct {
	// all leaves out those that the user may not use.
	all      []*class
	numbered map[int64]*class
	named    map[[2]string]*class
}

func (l *classList) add(k *class) {
	l.all, l.numbered[k.oid], l.named[[2]string{k.schema.name, k.name}] = append(l.all, k), k, k
}

func (c *Catalog) listClasses() *classList {
	l := &classList{numbered: map[int64]*class{}, named: map[[2]string]*class{}}
	for _, r := range relations().all {
		k := newClass(r.oid, &r.Relation)
		if k.schema == catalogSchema {
			k.kind = tableKind
		}
		l.add(k)
	}
	nextSystemOID := int64(firstChronosOID)
	for _, name := range c.session.Snapshot.Names() {
		if r := c.session.Snapshot.Find(name); r.ID >= catalog.FirstID {
			l.add(newClass(oidOf(r.ID), r))
		} else {
			l.add(newClass(nextSystemOID, r))
			nextSystemOID++
		}
	}
	for _, table := range l.all {
		// A stream's key is not unique, and an ORM would merge the rows that share a primary key.
		if key := visibleKey(table.relation); table.isUsersTable() && table.relation.Kind == plan.Table && key != nil {
			l.addIndex(table, key)
		}
	}
	l.all = slices.DeleteFunc(l.all, func(k *class) bool { return !c.mayUse(k) })
	return l
}

// class returns the class of a number, or nil if there is none that the user may use.
func (c *Catalog) class(oid int64) *class {
	if k := c.classes().numbered[oid]; k != nil && c.mayUse(k) {
		return k
	}
	return nil
}

// newClass shows streams as tables too, since those are all that most tools list.
func newClass(oid int64, r *catalog.Relation) *class {
	k := &class{oid: oid, schema: publicSchema, name: r.Name, kind: viewKind, relation: r}
	if qualifier, name, _ := strings.Cut(r.Name, "."); r.ID < catalog.FirstID {
		k.schema, _ = schemaNamed(qualifier)
		k.name = name
	} else if r.Kind != plan.SavedQuery {
		k.kind = tableKind
	}
	for _, i := range r.Listed() {
		if column := r.Columns[i]; !column.Hidden {
			notNull := r.Kind == plan.Table && !r.Derived && slices.Contains(r.Key, i)
			k.columns = append(k.columns, attribute{column.Column, notNull, columnComment(r, i)})
		}
	}
	if r.ClockColumn != "" {
		k.columns = append(k.columns, attribute{types.Column{Name: r.ClockColumn, Type: types.Of(types.Timestamp)}, true, "processing time"})
	}
	return k
}

// columnComment says what PostgreSQL's description of a column leaves out.
func columnComment(r *catalog.Relation, position int) string {
	switch column := r.Columns[position]; {
	case column.Name == r.TimeColumn:
		return "event time"
	case SentAsJSON(column.Type):
		return column.Type.String()
	case r.Kind == plan.Stream && slices.Contains(r.Key, position):
		return "key"
	}
	return ""
}

// visibleKey returns the numbers of the columns that make a relation's key, or nil if some that it needs
// are hidden. A window's start identifies it without its end, and the other way round.
func visibleKey(r *catalog.Relation) (key []int) {
	for i, position := range r.Key {
		if !r.Columns[position].Hidden {
			shown := slices.DeleteFunc(r.Listed(), func(at int) bool { return r.Columns[at].Hidden })
			key = append(key, slices.Index(shown, position)+1)
		} else if i < len(r.GroupKey()) {
			return nil
		}
	}
	if r.Window != nil && len(key) == len(r.GroupKey()) {
		return nil
	}
	return key
}

func (l *classList) addIndex(table *class, key []int) {
	name := table.name + "_pkey"
	for n := 1; l.named[[2]string{table.schema.name, name}] != nil; n++ {
		name = fmt.Sprint(table.name, "_pkey", n)
	}
	table.index = &class{oid: table.oid + indexOffset, schema: table.schema, name: name, kind: indexKind, relation: table.relation, table: table, key: key}
	for _, number := range key {
		table.index.columns = append(table.index.columns, attribute{Column: table.columns[number-1].Column})
	}
	l.add(table.index)
}

// classesOfKind returns the tables, the views or the indexes.
func (c *Catalog) classesOfKind(kind string) []*class {
	return slices.DeleteFunc(slices.Clone(c.classes().all), func(k *class) bool { return k.kind != kind })
}

func (k *class) isUsersTable() bool { return k.kind == tableKind && k.schema == publicSchema }

// constraintOID is that of the primary key which an index serves.
func (k *class) constraintOID() int64 { return k.table.oid + constraintOffset }

// qualifiedName is the shortest text that names the class.
func (k *class) qualifiedName() string {
	if k.schema.onPath {
		return sql.QuoteIdentifier(k.name)
	}
	return k.schema.name + "." + sql.QuoteIdentifier(k.name)
}

func (k *class) connector() plan.ConnectorKind { return cmp.Or(k.relation.Connector.Kind, plan.Native) }

// comment tells streams from tables.
func (k *class) comment() string {
	if !k.isUsersTable() {
		return ""
	}
	return fmt.Sprintf("%s %s", k.connector(), k.relation.Kind)
}

func (k *class) columnList() string {
	names := make([]string, len(k.columns))
	for i, column := range k.columns {
		names[i] = sql.QuoteIdentifier(column.Name)
	}
	return strings.Join(names, ", ")
}

func (k *class) indexDefinition() string {
	return fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s.%s USING btree (%s)", k.qualifiedName(), k.schema.name, k.table.qualifiedName(), k.columnList())
}

func (k *class) viewDefinition() types.Value { return optionalText(k.relation.Definition) }
