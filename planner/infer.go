package planner

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// rowValueName is ksqlDB's name for an inferred value that is not wrapped.
const rowValueName = "rowval"

// SchemaTypes returns the type of the rows that a Schema Registry describes for a part
// of r's records, or Unknown if it has no schema for it.
type SchemaTypes func(r *plan.Relation, part plan.Encoding) (types.Type, error)

// declaration is the columns of a CREATE, as inference completes them.
type declaration struct {
	*Planner
	// topic is the relation as far as its WITH clause tells.
	topic      *plan.Relation
	pos        sqlerr.Pos
	columns    []ast.ColumnDef
	primaryKey []ast.Name
}

// inferColumns adds, from a Schema Registry, the key's columns if none is declared, and likewise the value's.
func (p *Planner) inferColumns(kind plan.RelationKind, name ast.Name, columns []ast.ColumnDef, primaryKey []ast.Name, with []ast.Property) ([]ast.ColumnDef, []ast.Name, error) {
	d := &declaration{Planner: p, topic: &plan.Relation{Name: name.Text, Kind: kind}, pos: name.Pos, columns: slices.Clip(columns), primaryKey: primaryKey}
	// Faults are reported when the clause is read again, with the columns that it refers to.
	_ = p.configureSource(d.topic, newProperties(with, name.Pos))
	o := d.topic.Connector.Kafka
	if o == nil || o.Topic == "" {
		return columns, primaryKey, d.checkAny()
	}
	hasValue := slices.ContainsFunc(columns, func(c ast.ColumnDef) bool { return !d.isKey(c) && !c.Headers && !c.ProcessingTime })
	hasKey := slices.ContainsFunc(columns, d.isKey) || o.ValueFormat.IsDebezium() && len(primaryKey) > 0
	if !hasValue && o.ValueFormat.Registered() {
		if err := d.inferValue(o.Value()); err != nil {
			return nil, nil, err
		}
	}
	if !hasKey && o.KeyFormat.Registered() {
		if err := d.inferKey(o.Key(), o.ValueFormat.IsDebezium()); err != nil {
			return nil, nil, err
		}
	}
	return d.columns, d.primaryKey, d.checkAny()
}

func (d *declaration) isKey(c ast.ColumnDef) bool {
	return c.Key || slices.ContainsFunc(d.primaryKey, func(name ast.Name) bool { return name.Text == c.Name.Text })
}

func (d *declaration) has(name string) bool {
	return slices.ContainsFunc(d.columns, func(c ast.ColumnDef) bool { return c.Name.Text == name })
}

func (d *declaration) checkAny() error {
	if len(d.columns) > 0 {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidDefinition, "a %s needs a list of columns, or AS SELECT", d.topic.Kind).At(d.pos).
		WithHint("Columns are inferred only for a KAFKA_TOPIC whose VALUE_FORMAT is AVRO, PROTOBUF, JSON_SR or DEBEZIUM_AVRO.")
}

func (d *declaration) inferValue(e plan.Encoding) error {
	t, err := d.SchemaType(d.topic, e)
	switch {
	case err != nil:
		return at(err, d.pos)
	case t.Kind == types.Unknown:
		return sqlerr.New(sqlerr.UndefinedObject, `cannot infer the columns: no schema is known for subject "%s"`, e.Subject).At(d.pos).
			WithHint("List the columns, or register the schema first. Golden tests have no Schema Registry, and so need the list.")
	case t.Kind != types.Struct && !e.Unwrapped:
		return sqlerr.New(sqlerr.DatatypeMismatch, `the schema of subject "%s" is a bare %s, and has no columns`, e.Subject, t).At(d.pos).
			WithHint("Add WRAP_SINGLE_VALUE=false to read it as the column ROWVAL.")
	}
	// The schema has settled what the session's default would only guess.
	d.Formats.Unwrap = false
	for _, c := range d.columnsFrom(t, e, e.Unwrapped, rowValueName) {
		switch {
		case !d.has(c.Name.Text):
			d.columns = append(d.columns, c)
		case !e.Format.IsDebezium():
			return d.clash(c)
		}
	}
	return nil
}

// inferKey leaves a stream with no key if none is registered. With inRows, the key's fields are also the value's.
func (d *declaration) inferKey(e plan.Encoding, inRows bool) error {
	t, err := d.SchemaType(d.topic, e)
	if err != nil || t.Kind == types.Unknown {
		return at(err, d.pos)
	}
	var added []ast.ColumnDef
	named := len(d.primaryKey) > 0
	for _, c := range d.columnsFrom(t, e, !e.Format.IsProtobuf() && (!inRows || t.Kind != types.Struct), rowKeyName) {
		if c.Key = d.topic.Kind == plan.Stream; !c.Key && !named {
			d.primaryKey = append(d.primaryKey, c.Name)
		}
		switch {
		case !d.has(c.Name.Text):
			added = append(added, c)
		case !inRows:
			return d.clash(c)
		}
	}
	d.columns = append(added, d.columns...)
	return nil
}

func (d *declaration) clash(c ast.ColumnDef) error {
	return sqlerr.New(sqlerr.DuplicateColumn, `a field of the registered schema is "%s", and so is another column`, c.Name.Text).At(d.pos).
		WithHint("Declare the key under another name, or list all the columns.")
}

// columnsFrom returns the fields of t or, if it is bare, one column of the given name.
// As in ksqlDB, names keep their case if the schema was chosen by its id.
func (d *declaration) columnsFrom(t types.Type, e plan.Encoding, bare bool, bareName string) []ast.ColumnDef {
	if e.SchemaID == 0 {
		t = d.foldFields(t)
	}
	columns := []types.Column{{Name: d.fold(bareName), Type: t}}
	if !bare {
		columns = t.Fields()
	}
	return mapped(columns, func(c types.Column) ast.ColumnDef {
		return ast.ColumnDef{Name: ast.Name{Text: c.Name, Pos: d.pos}, Type: ast.Type{Scalar: c.Type}}
	})
}

// foldFields leaves alone the names that differ only in case.
func (p *Planner) foldFields(t types.Type) types.Type {
	if !t.Nested() {
		return t
	}
	fields, uses := t.Fields(), map[string]int{}
	for _, f := range fields {
		uses[strings.ToLower(f.Name)]++
	}
	for i, f := range fields {
		if lower := strings.ToLower(f.Name); uses[lower] == 1 {
			fields[i].Name = p.fold(lower)
		}
		fields[i].Type = p.foldFields(f.Type)
	}
	return t.WithFields(fields)
}
