package pgcatalog

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// naming turns the numbers of one kind of object into names, and back.
type naming struct {
	noun    string
	missing sqlerr.Code
	name    func(c *Catalog, oid int64) (string, bool)
	oid     func(c *Catalog, name string) (int64, bool)
}

var namings = [...]naming{
	types.RegClass:     {"relation", sqlerr.UndefinedTable, (*Catalog).className, (*Catalog).classOID},
	types.RegType:      {"type", sqlerr.UndefinedObject, (*Catalog).typeName, (*Catalog).typeOID},
	types.RegProc:      {"function", sqlerr.UndefinedFunction, (*Catalog).procedureName, (*Catalog).procedureOID},
	types.RegNamespace: {"schema", sqlerr.InvalidSchemaName, (*Catalog).schemaName, (*Catalog).schemaOID},
	types.RegRole:      {"role", sqlerr.UndefinedObject, (*Catalog).roleName, (*Catalog).roleOID},
}

// Conversion returns the cast between text and a type with a Domain, or between arrays of them.
func (c *Catalog) Conversion(from, to types.Type) *plan.Routine {
	return &plan.Routine{Params: []types.Type{from}, Result: to, Call: func(args []types.Value) (types.Value, error) { return c.convert(args[0], to) }}
}

func (c *Catalog) convert(v types.Value, to types.Type) (types.Value, error) {
	switch {
	case v.Null:
		return null, nil
	case v.Type.Domain == types.Vector:
		return text(joinMembers(v, " ")), nil
	case to.Domain == types.Vector:
		return types.Parse(to, "{"+strings.Join(strings.Fields(v.Str), ",")+"}")
	case v.Type.Domain != 0:
		return text(c.nameOf(v.Type.Domain, v.Int)), nil
	case to.Domain != 0:
		return c.numberOf(to.Domain, v.Str)
	}
	var members []types.Value
	for _, m := range v.Members {
		member, err := c.convert(m.Value, to.Elem())
		if err != nil {
			return null, err
		}
		members = append(members, member)
	}
	return types.ArrayValue(to.Elem(), members...), nil
}

func joinMembers(v types.Value, separator string) string {
	var parts []string
	for _, m := range v.Members {
		parts = append(parts, m.Value.String())
	}
	return strings.Join(parts, separator)
}

func (c *Catalog) nameOf(domain types.Domain, oid int64) string {
	if name, found := namings[domain].name(c, oid); found {
		return name
	} else if oid == 0 {
		return "-"
	}
	return strconv.FormatInt(oid, 10)
}

// numberOf also takes the digits of a number, as PostgreSQL does.
func (c *Catalog) numberOf(domain types.Domain, name string) (types.Value, error) {
	n := namings[domain]
	if oid, err := strconv.ParseUint(name, 10, 32); err == nil {
		return number(int64(oid)), nil
	} else if oid, found := n.oid(c, name); found {
		return number(oid), nil
	}
	return null, sqlerr.New(n.missing, `%s "%.300s" does not exist`, n.noun, name)
}

// splitName returns the last two parts of a name, folded as the session's are. A schema's is in lower case.
func (c *Catalog) splitName(qualified string) (schema, name string) {
	return splitName(qualified, sql.Options{UpperCase: c.session.UpperCase})
}

func splitName(qualified string, options sql.Options) (schema, name string) {
	parts, _ := sql.SplitName(qualified, options) // What is no name is then not found.
	parts = append([]string{"", ""}, parts...)
	return strings.ToLower(parts[len(parts)-2]), parts[len(parts)-1]
}

func (c *Catalog) className(oid int64) (string, bool) {
	if k := c.class(oid); k != nil {
		return k.qualifiedName(), true
	}
	return "", false
}

func (c *Catalog) classOID(qualified string) (int64, bool) {
	qualifier, name := c.splitName(qualified)
	// Tools leave a name in lower case unquoted, however the session folds.
	_, lower := splitName(qualified, sql.Options{})
	for _, candidate := range [][2]string{
		{cmp.Or(qualifier, publicSchema.name), name}, {cmp.Or(qualifier, publicSchema.name), lower}, {cmp.Or(qualifier, catalogSchema.name), lower},
	} {
		if k := c.classes().named[candidate]; k != nil {
			return k.oid, true
		}
	}
	return 0, false
}

func (*Catalog) typeName(oid int64) (string, bool) {
	t, found := typesByOID()[oid]
	return t.sqlName, found
}

// typeOID knows PostgreSQL's names first, so that varchar is its type and not the one that we send.
func (*Catalog) typeOID(name string) (int64, bool) {
	bare, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "pg_catalog."), "(")
	bare, isArray := strings.TrimSuffix(bare, "[]"), strings.HasSuffix(name, "[]")
	t, found := find(allTypes(), func(t Type) bool { return bare == t.sqlName || strings.Trim(bare, `"`) == t.name })
	if !found {
		ours, found := builtInType(name)
		return int64(TypeOf(ours).OID), found
	} else if isArray {
		return int64(t.Array), t.Array != 0
	}
	return int64(t.OID), true
}

func (*Catalog) procedureName(oid int64) (string, bool) {
	if p, found := procedureNumbered(oid); found {
		return p.name, true
	}
	name, found := inputFunctions[oid]
	return name, found
}

// procedureOID gives the first of a function's forms, whatever arguments follow its name.
func (c *Catalog) procedureOID(signature string) (int64, bool) {
	qualified, _, _ := strings.Cut(signature, "(")
	_, name := c.splitName(qualified)
	for oid, input := range inputFunctions {
		if strings.EqualFold(input, name) {
			return oid, true
		}
	}
	p, found := find(procedures(), func(p procedure) bool { return strings.EqualFold(p.name, name) })
	return p.oid, found
}

func (*Catalog) schemaName(oid int64) (string, bool) {
	s, found := schemaNumbered(oid)
	return s.name, found
}

func (c *Catalog) schemaOID(quoted string) (int64, bool) {
	_, name := c.splitName(quoted)
	s, found := schemaNamed(strings.ToLower(name))
	return s.oid, found
}
