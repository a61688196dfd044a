package pgcatalog

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// body computes a function. It is given only the arguments that the call has.
type body func(c *Catalog, args []types.Value) (types.Value, error)

// function declares one or more of the catalog's functions.
type function struct {
	// names and params have spaces between. A parameter that ends in ? may be left out, with those after it.
	names, params, result string
	body                  body
	// takesNulls and atPlanning are those of plan.Routine.
	takesNulls, atPlanning bool
}

var functions = []function{
	{names: "format_type", params: "oid int4", result: "text", body: typeAsDeclared, takesNulls: true},
	{names: "pg_typeof", params: "any", result: "regtype", takesNulls: true, body: of(func(v types.Value) types.Value { return number(TypeOf(v.Type).OID) })},
	{names: "oidvectortypes", params: "oidvector", result: "text", body: of(listTypeNames)},
	{names: "to_regclass", params: "text", result: "regclass", body: numberOrNull(types.RegClass)},
	{names: "to_regtype", params: "text", result: "regtype", body: numberOrNull(types.RegType)},
	{names: "to_regproc to_regprocedure", params: "text", result: "regproc", body: numberOrNull(types.RegProc)},
	{names: "to_regnamespace", params: "text", result: "regnamespace", body: numberOrNull(types.RegNamespace)},
	{names: "to_regrole", params: "text", result: "regrole", body: numberOrNull(types.RegRole)},

	{names: "pg_table_is_visible", params: "oid", result: "bool", body: ofClass(func(k *class) types.Value { return boolean(k.schema.onPath) })},
	{names: "pg_type_is_visible pg_function_is_visible pg_collation_is_visible pg_opclass_is_visible pg_statistics_obj_is_visible",
		params: "oid", result: "bool", body: always(boolean(true))},
	{names: "current_schemas", params: "bool", result: "name[]", body: of(searchPath)},

	{names: "pg_get_viewdef", params: "regclass any?", result: "text", body: ofClass((*class).viewDefinition)},
	{names: "pg_get_indexdef", params: "oid int4? bool?", result: "text", body: indexDefinition},
	{names: "pg_get_constraintdef", params: "oid bool?", result: "text", body: constraintDefinition},
	{names: "pg_get_function_result", params: "oid", result: "text", body: ofProcedure(procedure.resultText)},
	{names: "pg_get_function_arguments pg_get_function_identity_arguments", params: "oid", result: "text",
		body: ofProcedure(func(p procedure) string { return p.arguments })},
	{names: "pg_get_expr", params: "text oid bool?", result: "text", body: of(func(source types.Value) types.Value { return source })},
	{names: "obj_description", params: "oid name?", result: "text", body: objectComment},
	{names: "col_description", params: "oid int4", result: "text", body: attributeComment},

	// These ask about objects of which there are none.
	{names: "pg_get_ruledef pg_get_triggerdef", params: "oid bool?", result: "text", body: always(null)},
	{names: "pg_get_partkeydef pg_get_statisticsobjdef_columns pg_get_function_sqlbody", params: "oid", result: "text", body: always(null)},
	{names: "pg_partition_ancestors pg_partition_root", params: "regclass", result: "regclass", body: always(null)},
	{names: "pg_get_serial_sequence", params: "text text", result: "text", body: always(null)},
	{names: "shobj_description", params: "oid name", result: "text", body: always(null)},
	{names: "pg_relation_is_publishable", params: "regclass", result: "bool", body: always(boolean(false))},
	{names: "pg_is_other_temp_schema", params: "oid", result: "bool", body: always(boolean(false))},
	{names: "pg_my_temp_schema", result: "oid", body: always(number(0))},
	{names: "pg_is_in_recovery", result: "bool", body: always(boolean(false))},
	{names: "pg_tablespace_location", params: "oid", result: "text", body: always(text(""))},

	{names: "pg_table_size pg_total_relation_size", params: "regclass", result: "int8", body: classSize},
	{names: "pg_relation_size", params: "regclass text?", result: "int8", body: classSize},
	// Rows are kept in the order of their key, so its index takes no room.
	{names: "pg_indexes_size", params: "regclass", result: "int8", body: always(number(0))},
	{names: "pg_database_size pg_tablespace_size", params: "name", result: "int8", body: databaseSize},
	{names: "pg_size_pretty", params: "int8", result: "text", body: of(func(bytes types.Value) types.Value { return text(prettySize(bytes.Int)) })},

	{names: "current_setting", params: "text bool?", result: "text", body: currentSetting},
	{names: "set_config", params: "text text bool", result: "text", body: setConfig, atPlanning: true},
	{names: "pg_backend_pid", result: "int4", body: func(c *Catalog, _ []types.Value) (types.Value, error) { return number(c.session.ProcessID), nil }},
	{names: "pg_encoding_to_char", params: "int4", result: "name", body: of(encodingName)},
	{names: "pg_client_encoding getdatabaseencoding", result: "name", body: always(encodingName(number(utf8Encoding)))},

	{names: "quote_ident", params: "text", result: "text", body: of(func(name types.Value) types.Value { return text(sql.QuoteIdentifier(name.Str)) })},
	{names: "quote_literal", params: "text", result: "text", body: of(quoteLiteral)},
	{names: "quote_nullable", params: "text", result: "text", body: of(quoteLiteral), takesNulls: true},
	{names: "parse_ident", params: "text", result: "text[]", body: parseIdentifier},
}

// signature is a function's name, and a number of arguments that it takes.
type signature struct {
	name string
	args int
}

var functionsBySignature = sync.OnceValue(func() map[signature]function {
	found := map[signature]function{}
	for _, f := range slices.Concat(functions, backendFunctions, privilegeFunctions) {
		most := len(strings.Fields(f.params))
		for name := range strings.FieldsSeq(f.names) {
			for args := most - strings.Count(f.params, "?"); args <= most; args++ {
				found[signature{name, args}] = f
			}
		}
	}
	return found
})

// HasRoutine reports whether a function of the catalog has a name and takes that many arguments.
func HasRoutine(name string, args int) bool {
	_, found := functionsBySignature()[signature{name, args}]
	return found
}

// Routine returns a function of which HasRoutine is true.
func (c *Catalog) Routine(name string, args int) *plan.Routine {
	f := functionsBySignature()[signature{name, args}]
	routine := &plan.Routine{
		Params: make([]types.Type, args), Result: declaredType(f.result), TakesNulls: f.takesNulls, AtPlanning: f.atPlanning,
		Call: func(args []types.Value) (types.Value, error) { return f.body(c, args) },
	}
	for i, param := range strings.Fields(strings.ReplaceAll(f.params, "?", ""))[:args] {
		if param != "any" {
			routine.Params[i] = declaredType(param)
		}
	}
	return routine
}

func always(result types.Value) body {
	return func(*Catalog, []types.Value) (types.Value, error) { return result, nil }
}

// of makes a body of a function of the first argument alone.
func of(f func(types.Value) types.Value) body {
	return func(_ *Catalog, args []types.Value) (types.Value, error) { return f(args[0]), nil }
}

// ofClass makes a body of a function of the class that the first argument numbers. If none has the number, it gives NULL.
func ofClass(f func(*class) types.Value) body {
	return func(c *Catalog, args []types.Value) (types.Value, error) {
		if k := c.class(args[0].Int); k != nil {
			return f(k), nil
		}
		return null, nil
	}
}

func ofProcedure(f func(procedure) string) body {
	return of(func(oid types.Value) types.Value {
		if p, found := procedureNumbered(oid.Int); found {
			return text(f(p))
		}
		return null
	})
}

func numberOrNull(domain types.Domain) body {
	return func(c *Catalog, args []types.Value) (types.Value, error) {
		if oid, found := namings[domain].oid(c, args[0].Str); found {
			return number(oid), nil
		}
		return null, nil
	}
}

func typeAsDeclared(_ *Catalog, args []types.Value) (types.Value, error) {
	switch oid, modifier := args[0], args[1]; {
	case oid.Null:
		return null, nil
	case modifier.Null:
		return text(formatType(oid.Int, -1)), nil
	default:
		return text(formatType(oid.Int, modifier.Int)), nil
	}
}

func listTypeNames(oids types.Value) types.Value {
	var names []string
	for _, m := range oids.Members {
		names = append(names, formatType(m.Value.Int, -1))
	}
	return text(strings.Join(names, ", "))
}

func searchPath(withImplicit types.Value) types.Value {
	if withImplicit.Int != 0 {
		return array([]string{catalogSchema.name, publicSchema.name}, text)
	}
	return array([]string{publicSchema.name}, text)
}

func indexDefinition(c *Catalog, args []types.Value) (types.Value, error) {
	switch k := c.class(args[0].Int); {
	case k == nil || k.kind != indexKind:
		return null, nil
	case len(args) == 1 || args[1].Int == 0:
		return text(k.indexDefinition()), nil
	case args[1].Int < 0 || args[1].Int > int64(len(k.columns)):
		return text(""), nil
	default:
		return text(sql.QuoteIdentifier(k.columns[args[1].Int-1].Name)), nil
	}
}

func constraintDefinition(c *Catalog, args []types.Value) (types.Value, error) {
	if table := c.class(args[0].Int - constraintOffset); table != nil && table.index != nil {
		return text("PRIMARY KEY (" + table.index.columnList() + ")"), nil
	}
	return null, nil
}

func objectComment(c *Catalog, args []types.Value) (types.Value, error) {
	oid := args[0].Int
	listedIn := func(relation string) bool { return len(args) == 1 || args[1].Str == relation }
	if k := c.class(oid); k != nil && listedIn("pg_class") {
		return optionalText(k.comment()), nil
	} else if s, found := schemaNumbered(oid); found && listedIn("pg_namespace") {
		return text(s.comment), nil
	} else if p, found := procedureNumbered(oid); found && listedIn("pg_proc") {
		return text(p.summary), nil
	}
	return null, nil
}

func attributeComment(c *Catalog, args []types.Value) (types.Value, error) {
	if k, n := c.class(args[0].Int), args[1].Int; k != nil && 0 < n && n <= int64(len(k.columns)) {
		return optionalText(k.columns[n-1].comment), nil
	}
	return null, nil
}

func classSize(c *Catalog, args []types.Value) (types.Value, error) {
	switch k := c.class(args[0].Int); {
	case k == nil:
		return null, nil
	case !k.isUsersTable():
		return number(0), nil
	default:
		bytes, err := c.session.DiskBytes(k.relation.ID)
		return number(bytes), err
	}
}

func databaseSize(c *Catalog, _ []types.Value) (types.Value, error) {
	var total int64
	for _, k := range c.classes().all {
		size, err := classSize(c, []types.Value{number(k.oid)})
		if err != nil {
			return null, err
		}
		total += size.Int
	}
	return number(total), nil
}

// prettySize moves to the next unit once there would be ten of it, and rounds halves away from zero.
func prettySize(bytes int64) string {
	const threshold = 10 << 10
	if -threshold < bytes && bytes < threshold {
		return fmt.Sprintf("%d bytes", bytes)
	}
	units, halves := []string{"kB", "MB", "GB", "TB", "PB"}, bytes/512
	for len(units) > 1 && max(halves, -halves) >= 2*threshold-1 {
		units, halves = units[1:], halves/1024
	}
	return fmt.Sprintf("%d %s", halves/2+halves%2, units[0])
}

func currentSetting(c *Catalog, args []types.Value) (types.Value, error) {
	if s, found := find(c.session.Settings, func(s Setting) bool { return strings.EqualFold(s.Name, args[0].Str) }); found {
		return text(s.Value), nil
	} else if mayBeMissing := len(args) > 1 && args[1].Int != 0; mayBeMissing {
		return null, nil
	}
	return null, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %.80q", args[0].Str).WithHint("SHOW ALL lists the settings.")
}

func setConfig(c *Catalog, args []types.Value) (types.Value, error) {
	value, err := c.session.Set(strings.Clone(args[0].Str), strings.Clone(args[1].Str), args[2].Int != 0)
	return text(value), err
}

func encodingName(encoding types.Value) types.Value {
	if encoding.Int == utf8Encoding {
		return text("UTF8")
	}
	return text("")
}

func quoteLiteral(v types.Value) types.Value {
	switch quoted := "'" + strings.ReplaceAll(v.Str, "'", "''") + "'"; {
	case v.Null:
		return text("NULL")
	case strings.Contains(quoted, `\`):
		return text("E" + strings.ReplaceAll(quoted, `\`, `\\`))
	default:
		return text(quoted)
	}
}

// parseIdentifier folds to lower case, as quote_ident assumes.
func parseIdentifier(_ *Catalog, args []types.Value) (types.Value, error) {
	parts, err := sql.SplitName(args[0].Str, sql.Options{})
	return array(parts, text), err
}
