package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/types"
)

// definition declares a relation.
type definition struct {
	name string
	// oid is set where clients know PostgreSQL's number by heart.
	oid int64
	// columns has "name type" or "name type = value" for each, with commas between. The
	// value, in the type's text form, is what a row has unless it says otherwise. With none, that is NULL.
	columns string
	// rows is nil if the relation is for something that Chronos lacks, and so is always empty.
	rows func(c *Catalog, add func(row))
}

// row holds values by the names of their columns, whose types they take.
type row map[string]types.Value

// relation is a definition made ready for use.
type relation struct {
	definition
	catalog.Relation
	defaults []types.Value
}

// registry holds the relations by qualified name, and in order.
type registry struct {
	named map[string]*relation
	all   []*relation
}

// relations is assigned by init, because the rows of pg_class refer back to it.
var relations func() registry

func init() {
	relations = sync.OnceValue(func() registry {
		r := registry{named: map[string]*relation{}}
		r.add("pg_catalog", slices.Concat(classRelations, typeRelations, functionRelations, roleRelations, serverRelations, emptyRelations))
		r.add("information_schema", informationRelations)
		return r
	})
}

func (r *registry) add(schema string, definitions []definition) {
	for _, d := range definitions {
		d.oid = cmp.Or(d.oid, firstCatalogOID+int64(len(r.all)))
		made := &relation{definition: d}
		made.Name, made.Kind, made.Connector.Kind = schema+"."+d.name, plan.View, plan.Native
		for declaration := range strings.SplitSeq(d.columns, ",") {
			column, value := declare(declaration)
			made.Columns, made.defaults = append(made.Columns, plan.Column{Column: column}), append(made.defaults, value)
		}
		r.named[made.Name], r.all = made, append(r.all, made)
	}
}

// declare reads one column of a definition, and panics at a mistake in it.
func declare(declaration string) (types.Column, types.Value) {
	declaration, text, hasDefault := strings.Cut(declaration, "=")
	name, typeName, _ := strings.Cut(strings.TrimSpace(declaration), " ")
	t := declaredType(typeName)
	if !hasDefault {
		return types.Column{Name: name, Type: t}, types.NullOf(t)
	}
	value, err := types.Parse(t, strings.TrimSpace(text))
	if err != nil {
		panic(fmt.Sprintf("the default of %s: %v", name, err))
	}
	return types.Column{Name: name, Type: t}, value
}

// declaredType is builtInType for the names in this package's own tables.
func declaredType(name string) types.Type {
	t, found := builtInType(name)
	if !found {
		panic("there is no type " + name)
	}
	return t
}

// builtInType reads the name of a scalar type, or of an array of one.
func builtInType(name string) (t types.Type, found bool) {
	parsed, ok := sql.ParseType(name, sql.Options{})
	isArray := parsed.Elem != nil && parsed.Key == nil
	if isArray {
		parsed = *parsed.Elem
	}
	if t, found = types.CatalogType(parsed.Name.Text); !found {
		t, found = parsed.Scalar, parsed.Scalar.Kind != types.Unknown
	}
	if isArray {
		t = types.ArrayOf(t)
	}
	return t, ok && found
}

// Relation returns the relation of a qualified name, or nil.
func Relation(name string) *catalog.Relation {
	if !strings.HasPrefix(name, "pg_catalog.") && !strings.HasPrefix(name, "information_schema.") {
		return nil
	}
	if r := relations().named[name]; r != nil {
		return &r.Relation
	}
	return nil
}

// Rows computes a relation that Relation has returned.
func (c *Catalog) Rows(name string) *fixed.Rows {
	r := relations().named[name]
	rows, positions := &fixed.Rows{}, map[string]int{}
	for i, column := range r.Columns {
		rows.Columns, positions[column.Name] = append(rows.Columns, column.Column), i
	}
	if r.rows == nil {
		return rows
	}
	r.rows(c, func(given row) {
		values := slices.Clone(r.defaults)
		for column, value := range given {
			i, declared := positions[column]
			if !declared {
				panic(name + " has no column " + column)
			}
			value.Type = values[i].Type
			values[i] = value
		}
		rows.Add(values...)
	})
	return rows
}

var null = types.Value{Null: true}

func text(s string) types.Value { return types.StringValue(s) }

func optionalText(s string) types.Value {
	return types.Value{Type: types.Of(types.String), Str: s, Null: s == ""}
}

func number[N int | int16 | int32 | int64 | uint8 | uint32](n N) types.Value {
	return types.IntValue(types.BigInt, int64(n))
}

func boolean(b bool) types.Value {
	if b {
		return types.IntValue(types.Bool, 1)
	}
	return types.IntValue(types.Bool, 0)
}

// yesOrNo is how the standard's relations give a truth value.
func yesOrNo(b bool) types.Value {
	if b {
		return text("YES")
	}
	return text("NO")
}

// array returns the array of what f makes of each item. The column or function that it is for gives it its type.
func array[T any](items []T, f func(T) types.Value) types.Value {
	values := make([]types.Value, len(items))
	for i, item := range items {
		values[i] = f(item)
	}
	return types.ArrayValue(types.Type{}, values...)
}
