package planner

import (
	"cmp"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// ResolveType returns the type of a column or of a CREATE TYPE, with the names in it looked up.
func (p *Planner) ResolveType(t ast.Type) (types.Type, error) {
	if t.Scalar.Kind == types.Decimal && t.Scalar.Precision == 0 {
		return types.Type{}, needsPrecision("this DECIMAL")
	}
	resolved, err := p.resolveType(t)
	if err == nil && resolved.HasDomain() {
		err = notSupported(cmp.Or(t.Elem, &t).Name.Pos, "keeping values of a type of PostgreSQL's catalogs").WithHint("Use VARCHAR for a name, and BIGINT for a number.")
	}
	return resolved, err
}

func needsPrecision(what string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidDefinition, "%s needs a precision and a scale", what).
		WithHint("For example, DECIMAL(18,2) holds 18 digits, 2 of them after the point.")
}

// resolveType also allows a DECIMAL of no precision, to which a value can be cast.
func (p *Planner) resolveType(t ast.Type) (types.Type, error) {
	switch {
	case t.Name.Text != "":
		named, found := p.Catalog.Type(t.Name.Text)
		if !found {
			named, found = types.CatalogType(strings.ToLower(t.Name.Text))
		}
		if !found {
			return named, sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, t.Name.Text).At(t.Name.Pos).
				WithHint("The types are BOOLEAN, INTEGER, BIGINT, DOUBLE, DECIMAL, VARCHAR, BYTES, DATE, TIME, TIMESTAMP, " +
					"ARRAY, MAP, STRUCT and those in SHOW TYPES.")
		}
		return named, nil
	case t.Fields != nil:
		return p.structType(t.Fields)
	case t.Elem == nil:
		return t.Scalar, nil
	}
	resolveElem := p.ResolveType
	if t.Key == nil && t.Elem.Name.Text != "" {
		resolveElem = p.resolveType
	}
	elem, err := resolveElem(*t.Elem)
	if err != nil {
		return elem, err
	}
	if t.Key == nil {
		return checked(types.ArrayOf(elem))
	}
	key, err := p.ResolveType(*t.Key)
	if err != nil {
		return key, err
	}
	return checked(types.MapOf(key, elem))
}

func checked(t types.Type) (types.Type, error) { return t, t.Check() }

func (p *Planner) structType(declared []ast.FieldType) (types.Type, error) {
	var fields []types.Column
	for _, f := range declared {
		t, err := p.ResolveType(f.Type)
		if err == nil {
			err = checkCount(len(fields)+1, "fields", f.Name.Pos)
		}
		if err != nil {
			return t, at(err, f.Name.Pos)
		}
		fields = append(fields, types.Column{Name: f.Name.Text, Type: t})
	}
	return checked(types.StructOf(fields))
}
