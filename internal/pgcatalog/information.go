package pgcatalog

import (
	"slices"

	"github.com/chronos-sql/chronos/sql/types"
)

func (c *Catalog) tablesAndViews() []*class {
	return slices.DeleteFunc(slices.Clone(c.classes().all), func(k *class) bool { return k.kind == indexKind })
}

// about adds to a row the three columns that name a table or view.
func (c *Catalog) about(k *class, r row) row {
	r["table_catalog"], r["table_schema"], r["table_name"] = text(c.session.Database), text(k.schema.name), text(k.name)
	return r
}

// aboutKey is about for a table's primary key.
func (c *Catalog) aboutKey(k *class, r row) row {
	r["constraint_catalog"], r["constraint_schema"], r["constraint_name"] = text(c.session.Database), text(k.schema.name), text(k.index.name)
	return c.about(k, r)
}

func (c *Catalog) tablesWithKeys() []*class {
	return slices.DeleteFunc(c.tablesAndViews(), func(k *class) bool { return k.index == nil })
}

const (
	tableColumns      = `table_catalog name, table_schema name, table_name name`
	constraintColumns = `constraint_catalog name, constraint_schema name, constraint_name name`
	grantColumns      = `grantor name, grantee name, ` + tableColumns + `, privilege_type text, is_grantable text, with_hierarchy text = NO`
)

var informationRelations = []definition{
	{
		name: "information_schema_catalog_name", columns: `catalog_name name`,
		rows: func(c *Catalog, add func(row)) { add(row{"catalog_name": text(c.session.Database)}) },
	},
	{
		name: "schemata",
		columns: `catalog_name name, schema_name name, schema_owner name, default_character_set_catalog name,
			default_character_set_schema name, default_character_set_name name, sql_path text`,
		rows: func(c *Catalog, add func(row)) {
			for _, s := range schemas {
				add(row{"catalog_name": text(c.session.Database), "schema_name": text(s.name), "schema_owner": text(ownerName)})
			}
		},
	},
	{
		name: "tables",
		columns: tableColumns + `, table_type text = BASE TABLE, self_referencing_column_name name, reference_generation text,
			user_defined_type_catalog name, user_defined_type_schema name, user_defined_type_name name, is_insertable_into text,
			is_typed text = NO, commit_action text`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.tablesAndViews() {
				r := row{"is_insertable_into": yesOrNo(k.takesRows())}
				if k.kind == viewKind {
					r["table_type"] = text("VIEW")
				}
				add(c.about(k, r))
			}
		},
	},
	{
		name: "views",
		columns: tableColumns + `, view_definition text, check_option text = NONE, is_updatable text = NO, is_insertable_into text = NO,
			is_trigger_updatable text = NO, is_trigger_deletable text = NO, is_trigger_insertable_into text = NO`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.tablesAndViews() {
				if k.kind == viewKind {
					add(c.about(k, row{"view_definition": k.viewDefinition()}))
				}
			}
		},
	},
	{
		name: "columns",
		columns: tableColumns + `, column_name name, ordinal_position int4, column_default text, is_nullable text, data_type text,
			character_maximum_length int4, character_octet_length int4, numeric_precision int4, numeric_precision_radix int4,
			numeric_scale int4, datetime_precision int4, interval_type text, interval_precision int4, character_set_catalog name,
			character_set_schema name, character_set_name name, collation_catalog name, collation_schema name, collation_name name,
			domain_catalog name, domain_schema name, domain_name name, udt_catalog name, udt_schema name = pg_catalog, udt_name name,
			scope_catalog name, scope_schema name, scope_name name, maximum_cardinality int4, dtd_identifier name,
			is_self_referencing text = NO, is_identity text = NO, identity_generation text, identity_start text, identity_increment text,
			identity_maximum text, identity_minimum text, identity_cycle text = NO, is_generated text = NEVER,
			generation_expression text, is_updatable text`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.tablesAndViews() {
				for i, a := range k.columns {
					r := typeFacts(a.Type)
					r["column_name"], r["ordinal_position"], r["udt_catalog"] = text(a.Name), number(i+1), text(c.session.Database)
					r["is_nullable"], r["is_updatable"] = yesOrNo(!a.notNull), yesOrNo(k.takesRows())
					add(c.about(k, r))
				}
			}
		},
	},
	{
		name: "table_constraints",
		columns: constraintColumns + ", " + tableColumns + `, constraint_type text = PRIMARY KEY, is_deferrable text = NO,
			initially_deferred text = NO, enforced text = YES`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.tablesWithKeys() {
				add(c.aboutKey(k, row{"enforced": yesOrNo(k.isUnique())}))
			}
		},
	},
	{
		name:    "key_column_usage",
		columns: constraintColumns + ", " + tableColumns + `, column_name name, ordinal_position int4, position_in_unique_constraint int4`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.tablesWithKeys() {
				for i, a := range k.index.columns {
					add(c.aboutKey(k, row{"column_name": text(a.Name), "ordinal_position": number(i + 1)}))
				}
			}
		},
	},
	{
		name: "constraint_column_usage", columns: tableColumns + ", column_name name, " + constraintColumns,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.tablesWithKeys() {
				for _, a := range k.index.columns {
					add(c.aboutKey(k, row{"column_name": text(a.Name)}))
				}
			}
		},
	},
	{name: "table_privileges", columns: grantColumns, rows: (*Catalog).listGrants},
	{name: "role_table_grants", columns: grantColumns, rows: (*Catalog).listGrants},
	{
		name: "routines",
		columns: `specific_catalog name, specific_schema name = pg_catalog, specific_name name, routine_catalog name,
			routine_schema name = pg_catalog, routine_name name, routine_type text, data_type text, routine_body text = EXTERNAL,
			routine_definition text, external_language text = INTERNAL`,
		rows: func(c *Catalog, add func(row)) {
			for _, p := range procedures() {
				r := row{
					"specific_catalog": text(c.session.Database), "specific_name": text(p.name + "_" + number(p.oid).String()),
					"routine_catalog": text(c.session.Database), "routine_name": text(p.name), "data_type": text(p.result.sqlName),
				}
				if procedureKinds[p.kind] == "f" {
					r["routine_type"] = text("FUNCTION")
				}
				add(r)
			}
		},
	},
	{name: "check_constraints", columns: constraintColumns + `, check_clause text`},
	{name: "referential_constraints", columns: constraintColumns + `, unique_constraint_catalog name, unique_constraint_schema name,
		unique_constraint_name name, match_option text, update_rule text, delete_rule text`},
	{name: "sequences", columns: `sequence_catalog name, sequence_schema name, sequence_name name, data_type text, numeric_precision int4,
		numeric_precision_radix int4, numeric_scale int4, start_value text, minimum_value text, maximum_value text, increment text,
		cycle_option text`},
	{name: "triggers", columns: `trigger_catalog name, trigger_schema name, trigger_name name, event_manipulation text,
		event_object_catalog name, event_object_schema name, event_object_table name, action_statement text, action_timing text`},
}

// typeFacts returns the columns in which the standard describes a type.
func typeFacts(t types.Type) row {
	sent := TypeOf(t)
	r := row{"data_type": text(sent.sqlName), "udt_name": text(sent.name)}
	digits := func(precision, radix int, scale types.Value) {
		r["numeric_precision"], r["numeric_precision_radix"], r["numeric_scale"] = number(precision), number(radix), scale
	}
	switch t.Kind {
	case types.Int, types.BigInt:
		digits(8*int(sent.Size), 2, number(0))
	case types.Double:
		digits(53, 2, null)
	case types.Decimal:
		digits(int(t.Precision), 10, number(t.Scale))
	case types.Date:
		r["datetime_precision"] = number(0)
	case types.Time, types.Timestamp, types.Interval:
		r["datetime_precision"] = number(6)
	}
	if sent.category == 'A' {
		r["data_type"] = text("ARRAY")
	}
	return r
}
