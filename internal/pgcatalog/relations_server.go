package pgcatalog

import "github.com/chronos-sql/chronos/sql"

// utf8Encoding is PostgreSQL's number for UTF-8.
const utf8Encoding = 6

var serverRelations = []definition{
	{
		name: "pg_database", oid: 1262,
		columns: `oid oid, datname name, datdba oid = 10, encoding int4, datcollate name = C, datctype name = C,
			datistemplate bool = f, datallowconn bool = t, datconnlimit int4 = -1, datlastsysoid oid, datfrozenxid xid = 0,
			datminmxid xid = 0, dattablespace oid, datacl aclitem[]`,
		rows: func(c *Catalog, add func(row)) {
			add(row{
				"oid": number(databaseOID), "datname": text(c.session.Database), "encoding": number(utf8Encoding),
				"datlastsysoid": number(firstUserOID - 1), "dattablespace": number(tablespaceOID),
			})
		},
	},
	{
		name: "pg_tablespace", columns: `oid oid, spcname name = pg_default, spcowner oid = 10, spcacl aclitem[], spcoptions text[]`,
		rows: func(_ *Catalog, add func(row)) { add(row{"oid": number(tablespaceOID)}) },
	},
	{
		name: "pg_settings",
		columns: `name text, setting text, unit text, category text = Chronos, short_desc text, extra_desc text, context text = user,
			vartype text = string, source text = default, min_val text, max_val text, enumvals text[], boot_val text, reset_val text,
			sourcefile text, sourceline int4, pending_restart bool = f`,
		rows: func(c *Catalog, add func(row)) {
			for _, s := range c.session.Settings {
				r := row{"name": text(s.Name), "setting": text(s.Value), "short_desc": text(s.Summary), "boot_val": text(s.Default), "reset_val": text(s.Default)}
				if s.ReadOnly {
					r["context"] = text("internal")
				} else if s.Value != s.Default {
					r["source"] = text("session")
				}
				add(r)
			}
		},
	},
	{
		name: "pg_get_keywords", columns: `word text, catcode char = R, barelabel bool = f, catdesc text = reserved, baredesc text = requires AS`,
		rows: func(_ *Catalog, add func(row)) {
			for _, word := range sql.ReservedWords() {
				add(row{"word": text(word)})
			}
		},
	},
}

// emptyRelations are for what Chronos lacks. Tools join them to the others.
var emptyRelations = []definition{
	{name: "pg_attrdef", columns: `oid oid, adrelid oid, adnum int2, adbin text`},
	{name: "pg_auth_members", columns: `roleid oid, member oid, grantor oid, admin_option bool`},
	{name: "pg_available_extensions", columns: `name name, default_version text, installed_version text, comment text`},
	{name: "pg_cast", columns: `oid oid, castsource oid, casttarget oid, castfunc oid, castcontext char, castmethod char`},
	{name: "pg_db_role_setting", columns: `setdatabase oid, setrole oid, setconfig text[]`},
	{name: "pg_default_acl", columns: `oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char, defaclacl aclitem[]`},
	{name: "pg_depend", columns: `classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, deptype char`},
	{name: "pg_enum", columns: `oid oid, enumtypid oid, enumsortorder float4, enumlabel name`},
	{name: "pg_event_trigger", columns: `oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid, evtenabled char, evttags text[]`},
	{name: "pg_extension", columns: `oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool, extversion text,
		extconfig oid[], extcondition text[]`},
	{name: "pg_foreign_data_wrapper", columns: `oid oid, fdwname name, fdwowner oid, fdwhandler oid, fdwvalidator oid, fdwacl aclitem[],
		fdwoptions text[]`},
	{name: "pg_foreign_server", columns: `oid oid, srvname name, srvowner oid, srvfdw oid, srvtype text, srvversion text, srvacl aclitem[],
		srvoptions text[]`},
	{name: "pg_foreign_table", columns: `ftrelid oid, ftserver oid, ftoptions text[]`},
	{name: "pg_inherits", columns: `inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool`},
	{name: "pg_matviews", columns: `schemaname name, matviewname name, matviewowner name, tablespace name, hasindexes bool,
		ispopulated bool, definition text`},
	{name: "pg_opclass", columns: `oid oid, opcmethod oid, opcname name, opcnamespace oid, opcowner oid, opcfamily oid, opcintype oid,
		opcdefault bool, opckeytype oid`},
	{name: "pg_partitioned_table", columns: `partrelid oid, partstrat char, partnatts int2, partdefid oid, partattrs int2vector,
		partclass oidvector, partcollation oidvector, partexprs text`},
	{name: "pg_policy", columns: `oid oid, polname name, polrelid oid, polcmd char, polpermissive bool, polroles oid[], polqual text,
		polwithcheck text`},
	{name: "pg_publication", columns: `oid oid, pubname name, pubowner oid, puballtables bool, pubinsert bool, pubupdate bool,
		pubdelete bool, pubtruncate bool, pubviaroot bool`},
	{name: "pg_publication_rel", columns: `oid oid, prpubid oid, prrelid oid`},
	{name: "pg_range", columns: `rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid, rngcanonical regproc,
		rngsubdiff regproc`},
	{name: "pg_rewrite", columns: `oid oid, rulename name, ev_class oid, ev_type char, ev_enabled char, is_instead bool, ev_qual text,
		ev_action text`},
	{name: "pg_sequence", columns: `seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, seqcache int8,
		seqcycle bool`},
	{name: "pg_sequences", columns: `schemaname name, sequencename name, sequenceowner name, data_type regtype, start_value int8,
		min_value int8, max_value int8, increment_by int8, cycle bool, cache_size int8, last_value int8`},
	{name: "pg_shdescription", columns: `objoid oid, classoid oid, description text`},
	{name: "pg_statistic_ext", columns: `oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid, stxstattarget int4,
		stxkeys int2vector, stxkind char[], stxexprs text`},
	{name: "pg_trigger", columns: `oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2, tgenabled char,
		tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable bool, tginitdeferred bool, tgnargs int2,
		tgattr int2vector, tgargs bytea, tgqual text, tgoldtable name, tgnewtable name`},
}
