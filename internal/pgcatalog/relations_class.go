package pgcatalog

import (
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// The numbers of the relations that pg_description refers to.
const (
	pgTypeOID      = 1247
	pgProcOID      = 1255
	pgClassOID     = 1259
	pgNamespaceOID = 2615
)

// tableMethods stand for PostgreSQL's table access methods, which psql shows.
var tableMethods = []plan.ConnectorKind{plan.Native, plan.Kafka, plan.File, plan.Postgres, plan.Datagen, plan.Blackhole}

func methodOID(connector plan.ConnectorKind) int {
	return firstMethodOID + slices.Index(tableMethods, connector)
}

var classRelations = []definition{
	{
		name: "pg_namespace", oid: pgNamespaceOID, columns: `oid oid, nspname name, nspowner oid = 10, nspacl aclitem[]`,
		rows: func(_ *Catalog, add func(row)) {
			for _, s := range schemas {
				add(row{"oid": number(s.oid), "nspname": text(s.name)})
			}
		},
	},
	{
		name: "pg_class", oid: pgClassOID,
		columns: `oid oid, relname name, relnamespace oid, reltype oid = 0, reloftype oid = 0, relowner oid = 10, relam oid = 0,
			relfilenode oid = 0, reltablespace oid = 0, relpages int4 = 0, reltuples float4 = -1, relallvisible int4 = 0,
			reltoastrelid oid = 0, relhasindex bool, relisshared bool = f, relpersistence char = p, relkind char, relnatts int2,
			relchecks int2 = 0, relhasrules bool = f, relhastriggers bool = f, relhassubclass bool = f, relrowsecurity bool = f,
			relforcerowsecurity bool = f, relispopulated bool = t, relreplident char = d, relispartition bool = f, relrewrite oid = 0,
			relfrozenxid xid = 0, relminmxid xid = 0, relacl aclitem[], reloptions text[], relpartbound text`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.classes().all {
				r := row{
					"oid": number(k.oid), "relname": text(k.name), "relnamespace": number(k.schema.oid), "relkind": text(k.kind),
					"relhasindex": boolean(k.index != nil), "relnatts": number(len(k.columns)), "relacl": c.accessList(k),
				}
				if k.kind == indexKind {
					r["relam"] = number(btreeOID)
				} else if k.isUsersTable() {
					r["relam"] = number(methodOID(k.connector()))
					r["reloptions"] = array([]string{"kind=" + string(k.relation.Kind), "connector=" + string(k.connector())}, text)
				}
				add(r)
			}
		},
	},
	{
		name: "pg_attribute", oid: 1249,
		columns: `attrelid oid, attname name, atttypid oid, attstattarget int4 = -1, attlen int2, attnum int2, attndims int4,
			attcacheoff int4 = -1, atttypmod int4, attbyval bool, attalign char = i, attstorage char, attcompression char =,
			attnotnull bool, atthasdef bool = f, atthasmissing bool = f, attidentity char =, attgenerated char =,
			attisdropped bool = f, attislocal bool = t, attinhcount int4 = 0, attcollation oid, attacl aclitem[],
			attoptions text[], attfdwoptions text[], attmissingval text[]`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.classes().all {
				for i, a := range k.columns {
					t := TypeOf(a.Type)
					add(row{
						"attrelid": number(k.oid), "attname": text(a.Name), "attnum": number(i + 1), "attnotnull": boolean(a.notNull),
						"atttypid": number(t.OID), "attlen": number(t.Size), "atttypmod": number(Modifier(a.Type)),
						"attndims": boolean(t.Element != 0), "attbyval": boolean(t.byValue()), "attstorage": t.storage(), "attcollation": t.collation(),
					})
				}
			}
		},
	},
	{
		name: "pg_index", oid: 2610,
		columns: `indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool = t, indnullsnotdistinct bool = f,
			indisprimary bool = t, indisexclusion bool = f, indimmediate bool = t, indisclustered bool = f, indisvalid bool = t,
			indcheckxmin bool = f, indisready bool = t, indislive bool = t, indisreplident bool = f, indkey int2vector,
			indcollation oidvector, indclass oidvector, indoption int2vector, indexprs text, indpred text`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.classesOfKind(indexKind) {
				zeros := array(make([]int, len(k.key)), number)
				add(row{
					"indexrelid": number(k.oid), "indrelid": number(k.table.oid), "indnatts": number(len(k.key)), "indnkeyatts": number(len(k.key)),
					"indkey": array(k.key, number), "indclass": zeros, "indoption": zeros,
					"indcollation": array(k.columns, func(a attribute) types.Value { return TypeOf(a.Type).collation() }),
				})
			}
		},
	},
	{
		name: "pg_constraint", oid: 2606,
		columns: `oid oid, conname name, connamespace oid, contype char = p, condeferrable bool = f, condeferred bool = f,
			convalidated bool = t, conrelid oid, contypid oid = 0, conindid oid, conparentid oid = 0, confrelid oid = 0,
			confupdtype char =, confdeltype char =, confmatchtype char =, conislocal bool = t, coninhcount int4 = 0,
			connoinherit bool = t, conkey int2[], confkey int2[], conpfeqop oid[], conppeqop oid[], conffeqop oid[],
			conexclop oid[], conbin text`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.classesOfKind(indexKind) {
				add(row{
					"oid": number(k.constraintOID()), "conname": text(k.name), "connamespace": number(k.schema.oid),
					"conrelid": number(k.table.oid), "conindid": number(k.oid), "conkey": array(k.key, number),
				})
			}
		},
	},
	{
		name: "pg_am", columns: `oid oid, amname name, amhandler regproc = 0, amtype char = t`,
		rows: func(_ *Catalog, add func(row)) {
			add(row{"oid": number(btreeOID), "amname": text("btree"), "amtype": text("i")})
			for _, connector := range tableMethods {
				add(row{"oid": number(methodOID(connector)), "amname": text(string(connector))})
			}
		},
	},
	{
		name: "pg_description", columns: `objoid oid, classoid oid, objsubid int4, description text`,
		rows: func(c *Catalog, add func(row)) {
			describe := func(oid int64, class, column int, comment string) {
				if comment != "" {
					add(row{"objoid": number(oid), "classoid": number(class), "objsubid": number(column), "description": text(comment)})
				}
			}
			for _, s := range schemas {
				describe(s.oid, pgNamespaceOID, 0, s.comment)
			}
			for _, k := range c.classes().all {
				describe(k.oid, pgClassOID, 0, k.comment())
				for i, a := range k.columns {
					describe(k.oid, pgClassOID, i+1, a.comment)
				}
			}
			for _, p := range procedures() {
				describe(p.oid, pgProcOID, 0, p.summary)
			}
		},
	},
	{
		name: "pg_tables",
		columns: `schemaname name, tablename name, tableowner name, tablespace name, hasindexes bool, hasrules bool = f,
			hastriggers bool = f, rowsecurity bool = f`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.classesOfKind(tableKind) {
				add(row{"schemaname": text(k.schema.name), "tablename": text(k.name), "tableowner": text(ownerName), "hasindexes": boolean(k.index != nil)})
			}
		},
	},
	{
		name: "pg_stat_user_tables", columns: `relid oid, schemaname name, relname name, n_live_tup int8, n_dead_tup int8`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.classes().all {
				if k.isUsersTable() {
					add(row{"relid": number(k.oid), "schemaname": text(k.schema.name), "relname": text(k.name)})
				}
			}
		},
	},
	{
		name: "pg_views", columns: `schemaname name, viewname name, viewowner name, definition text`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.classesOfKind(viewKind) {
				add(row{"schemaname": text(k.schema.name), "viewname": text(k.name), "viewowner": text(ownerName), "definition": k.viewDefinition()})
			}
		},
	},
	{
		name: "pg_indexes", columns: `schemaname name, tablename name, indexname name, tablespace name, indexdef text`,
		rows: func(c *Catalog, add func(row)) {
			for _, k := range c.classesOfKind(indexKind) {
				add(row{"schemaname": text(k.schema.name), "tablename": text(k.table.name), "indexname": text(k.name), "indexdef": text(k.indexDefinition())})
			}
		},
	},
}
