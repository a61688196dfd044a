package pgcatalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/sql/types"
)

// procedure is one form of a function, as pg_proc lists it.
type procedure struct {
	oid           int64
	name, summary string
	// kind is a key of planner.Functions.
	kind string
	// params is nil, and result is "any", unless they are of fixed types.
	params []Type
	result Type
	// arguments is the list of params or, failing them, what the manual gives.
	arguments string
}

// Drivers know an array type by these being its input functions.
const (
	arrayInOID      = 750
	arrayReceiveOID = 2400
)

var inputFunctions = map[int64]string{arrayInOID: "array_in", arrayReceiveOID: "array_recv"}

// procedures lists the functions of the manual, numbered in order.
var procedures = sync.OnceValue(func() (list []procedure) {
	for kind, docs := range planner.Functions() {
		for _, doc := range docs {
			list = append(list, formsOf(kind, doc)...)
		}
	}
	slices.SortStableFunc(list, func(a, b procedure) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind)) })
	for i := range list {
		list[i].oid = firstFunctionOID + int64(i)
	}
	return list
})

func formsOf(kind string, doc expr.Doc) (list []procedure) {
	p := procedure{name: doc.Name, summary: doc.Summary, kind: kind, result: TypeNumbered(anyOID)}
	forms := expr.Forms(doc.Name)
	if kind != "scalar" || forms == nil {
		_, arguments, _ := strings.Cut(doc.Signature, "(")
		p.arguments = strings.TrimSuffix(arguments, ")")
		return []procedure{p}
	}
	for _, form := range forms {
		var names []string
		p.params, p.result = nil, TypeOf(form.Result)
		for _, kind := range form.Params {
			t := TypeOf(types.Of(kind))
			p.params, names = append(p.params, t), append(names, t.sqlName)
		}
		p.arguments = strings.Join(names, ", ")
		list = append(list, p)
	}
	return list
}

func procedureNumbered(oid int64) (p procedure, found bool) {
	if i := oid - firstFunctionOID; 0 <= i && i < int64(len(procedures())) {
		return procedures()[i], true
	}
	return p, false
}

func (p procedure) resultText() string {
	if p.kind == "table" {
		return "SETOF " + p.result.sqlName
	}
	return p.result.sqlName
}

var procedureKinds = map[string]string{"scalar": "f", "table": "f", "aggregate": "a", "window": "w"}

var functionRelations = []definition{
	{
		name: "pg_proc", oid: pgProcOID,
		columns: `oid oid, proname name, pronamespace oid = 11, proowner oid = 10, prolang oid = 12, procost float4 = 1,
			prorows float4 = 0, provariadic oid = 0, prosupport regproc = 0, prokind char, prosecdef bool = f, proleakproof bool = f,
			proisstrict bool = f, proretset bool, provolatile char = v, proparallel char = s, pronargs int2, pronargdefaults int2 = 0,
			prorettype oid, proargtypes oidvector, proallargtypes oid[], proargmodes char[], proargnames text[], proargdefaults text,
			protrftypes oid[], prosrc text, probin text, prosqlbody text, proconfig text[], proacl aclitem[]`,
		rows: func(_ *Catalog, add func(row)) {
			for _, p := range procedures() {
				add(row{
					"oid": number(p.oid), "proname": text(p.name), "prosrc": text(p.name), "prokind": text(procedureKinds[p.kind]),
					"proretset": boolean(p.kind == "table"), "prorettype": number(p.result.OID), "pronargs": number(len(p.params)),
					"proargtypes": array(p.params, func(t Type) types.Value { return number(t.OID) }),
				})
			}
		},
	},
	{
		name: "pg_aggregate", columns: `aggfnoid regproc, aggkind char = n, aggnumdirectargs int2 = 0`,
		rows: func(_ *Catalog, add func(row)) {
			for _, p := range procedures() {
				if p.kind == "aggregate" {
					add(row{"aggfnoid": number(p.oid)})
				}
			}
		},
	},
	{
		name: "pg_language",
		columns: `oid oid = 12, lanname name = internal, lanowner oid = 10, lanispl bool = f, lanpltrusted bool = f,
			lanplcallfoid oid = 0, laninline oid = 0, lanvalidator oid = 0, lanacl aclitem[]`,
		rows: oneRow,
	},
}

// oneRow makes a relation of its columns' defaults.
func oneRow(_ *Catalog, add func(row)) { add(nil) }
