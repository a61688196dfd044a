//go:build integration

package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// relation is a SELECT, with the kinds of its columns c0, c1 and so on.
type relation struct {
	text  string
	kinds []kind
}

// queryWriter writes one query.
type queryWriter struct {
	*generator
	aliases int
	ctes    []relation
}

func (w *queryWriter) alias() string {
	w.aliases++
	return fmt.Sprint("r", w.aliases)
}

func (r relation) columns(alias string) (columns []column) {
	for i, k := range r.kinds {
		columns = append(columns, column{fmt.Sprint(alias, ".c", i), k})
	}
	return columns
}

// source returns a stream, table, subquery or CTE under a new alias.
func (w *queryWriter) source(depth int) (string, []column) {
	alias := w.alias()
	switch {
	case len(w.ctes) > 0 && w.oneIn(3):
		n := w.IntN(len(w.ctes))
		return fmt.Sprint("w", n, " ", alias), w.ctes[n].columns(alias)
	case depth > 0 && w.oneIn(2):
		inner := w.relation(depth - 1)
		return "(" + inner.text + ") " + alias, inner.columns(alias)
	default:
		return pick(w.generator, "s", "u", "t") + " " + alias, columnsOf(alias)
	}
}

// from returns FROM and WHERE, and puts their columns in scope.
func (w *queryWriter) from(depth int) string {
	text, scope := w.source(depth)
	for range pick(w.generator, 0, 0, 1, 1, 2) {
		right, columns := w.source(depth - 1)
		key := pick(w.generator, columns...)
		candidates := slices.DeleteFunc(slices.Clone(scope), func(c column) bool { return c.kind != key.kind })
		if len(candidates) == 0 || key.kind == boolean {
			continue
		}
		scope = append(scope, columns...)
		text += fmt.Sprint(" ", pick(w.generator, "INNER", "LEFT", "RIGHT", "FULL"), " JOIN ", right, " ON ", pick(w.generator, candidates...).name, " = ", key.name)
		if w.scope = scope; w.oneIn(3) {
			text += " AND " + w.condition()
		}
	}
	if w.scope = scope; w.oneIn(2) {
		text += " WHERE " + w.condition()
	}
	return " FROM " + text
}

// condition reads a column, since PostgreSQL cannot plan every FULL JOIN on a constant.
func (w *queryWriter) condition() string {
	c := pick(w.generator, w.scope...)
	comparison := fmt.Sprint(c.name, pick(w.generator, " <> ", " < ", " >= ", " IS DISTINCT FROM "), w.expression(c.kind, 1))
	return "(" + pick(w.generator, comparison, comparison+" OR "+w.expression(boolean, 2), c.name+" IS NOT NULL", c.name+" IS NULL OR "+comparison) + ")"
}

// selection collects a select list.
type selection struct {
	items []string
	kinds []kind
}

func (s *selection) add(item string, k kind) {
	s.items, s.kinds = append(s.items, fmt.Sprint(item, " AS c", len(s.items))), append(s.kinds, k)
}

func (s *selection) relation(prefix, rest string) relation {
	return relation{"SELECT " + prefix + strings.Join(s.items, ", ") + rest, s.kinds}
}

func (w *queryWriter) someKinds() (some []kind) {
	for range 1 + w.IntN(4) {
		some = append(some, pick(w.generator, kinds...))
	}
	return some
}

func (w *queryWriter) relation(depth int) relation {
	switch w.IntN(9) {
	case 0, 1:
		return w.grouped(depth)
	case 2:
		shape := w.someKinds()
		return relation{w.projected("", shape, depth).text + " UNION ALL " + w.projected("", shape, depth-1).text, shape}
	case 3:
		return w.projected("DISTINCT ", w.someKinds(), depth)
	case 4:
		return w.ranked()
	case 5:
		return w.running()
	case 6:
		return w.sorted(w.projected("", w.someKinds(), depth), true)
	default:
		return w.projected("", w.someKinds(), depth)
	}
}

func (w *queryWriter) projected(prefix string, shape []kind, depth int) relation {
	from := w.from(depth)
	var list selection
	for _, k := range shape {
		list.add(w.expression(k, w.IntN(2)), k)
	}
	return list.relation(prefix, from)
}

// aggregate returns a call whose result is exact, so that it can be compared and grouped further.
func (w *queryWriter) aggregate(mayBeDistinct bool) (string, kind) {
	distinct := ""
	if mayBeDistinct && w.oneIn(3) {
		distinct = "DISTINCT "
	}
	switch k := pick(w.generator, kinds[1:]...); w.IntN(6) {
	case 0:
		return "count(*)", bigint
	case 1:
		return "count(" + distinct + w.leaf(k) + ")", bigint
	case 2:
		return "sum(" + distinct + w.leaf(pick(w.generator, small, integer)) + ")", bigint
	case 3:
		return "sum(" + distinct + w.leaf(pick(w.generator, bigint, decimal)) + ")", decimal
	case 4:
		return pick(w.generator, "bool_and(", "bool_or(") + w.expression(boolean, 1) + ")", boolean
	default:
		return pick(w.generator, "min(", "max(") + w.leaf(k) + ")", k
	}
}

func (w *queryWriter) grouped(depth int) relation {
	rest := w.from(depth)
	var list selection
	var keys []string
	for range w.IntN(3) {
		c := pick(w.generator, w.scope...)
		if w.oneIn(3) {
			c.name = "coalesce(" + c.name + ", " + w.expression(c.kind, 1) + ")"
		}
		list.add(c.name, c.kind)
		keys = append(keys, c.name)
	}
	for range 1 + w.IntN(3) {
		call, k := w.aggregate(true)
		if w.oneIn(4) {
			call += " FILTER (WHERE " + w.condition() + ")"
		}
		list.add(call, k)
	}
	if len(keys) > 0 {
		rest += " GROUP BY " + strings.Join(keys, ", ")
	}
	if w.oneIn(3) {
		call, k := w.aggregate(true)
		rest += " HAVING " + call + pick(w.generator, " > ", " <> ", " <= ") + w.literal(k)
	}
	return list.relation("", rest)
}

func (w *queryWriter) direction() string {
	return pick(w.generator, "", " DESC") + pick(w.generator, "", "", " NULLS FIRST", " NULLS LAST")
}

// stored begins a select list over one stream or table, with a column to partition by.
func (w *queryWriter) stored(names ...string) (list selection, alias, partition, from string) {
	alias = w.alias()
	w.scope = columnsOf(alias)
	list.add(alias+".id", integer)
	if c := pick(w.generator, w.scope...); !w.oneIn(4) {
		list.add(c.name, c.kind)
		partition = "PARTITION BY " + c.name
	}
	return list, alias, partition, " FROM " + pick(w.generator, names...) + " " + alias
}

// ranked breaks ties by id, so that there is one right answer.
func (w *queryWriter) ranked() relation {
	list, alias, partition, from := w.stored("s", "u", "t")
	list.add(fmt.Sprint("row_number() OVER (", partition, " ORDER BY ", pick(w.generator, w.scope...).name, w.direction(), ", ", alias, ".id)"), bigint)
	r := list.relation("", from)
	if w.oneIn(4) {
		return r
	}
	r.text = fmt.Sprint("SELECT * FROM (", r.text, ") ", w.alias(), " WHERE c", len(r.kinds)-1, pick(w.generator, " = 1", " <= 3", " < 3"))
	return r
}

// running orders by event time, which no two rows share.
func (w *queryWriter) running() relation {
	list, alias, partition, from := w.stored("s", "u")
	frame := pick(w.generator, "", " ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW", " ROWS BETWEEN 2 PRECEDING AND CURRENT ROW",
		" RANGE BETWEEN INTERVAL '5 seconds' PRECEDING AND CURRENT ROW")
	call, k := w.aggregate(false)
	if w.oneIn(4) {
		call, frame = "lag("+w.leaf(k)+pick(w.generator, "", ", 2")+")", ""
	}
	list.add(fmt.Sprint(call, " OVER (", partition, " ORDER BY ", alias, ".arrived", frame, ")"), k)
	return list.relation("", from)
}

// sorted orders by every column, so that rows that tie are the same.
func (w *queryWriter) sorted(r relation, limited bool) relation {
	var keys []string
	for _, i := range w.Perm(len(r.kinds)) {
		keys = append(keys, fmt.Sprint("c", i, w.direction()))
	}
	if r.text += " ORDER BY " + strings.Join(keys, ", "); limited {
		r.text += fmt.Sprint(" LIMIT ", w.IntN(12))
	}
	return r
}

func (w *queryWriter) query() query {
	var with []string
	for n := range pick(w.generator, 0, 0, 1, 2) {
		cte := w.relation(0)
		with, w.ctes = append(with, fmt.Sprint("w", n, " AS (", cte.text, ")")), append(w.ctes, cte)
	}
	r := w.relation(2)
	ordered := w.oneIn(3)
	if ordered {
		r = w.sorted(relation{"SELECT * FROM (" + r.text + ") " + w.alias(), r.kinds}, w.oneIn(2))
	}
	if with != nil {
		r.text = "WITH " + strings.Join(with, ", ") + " " + r.text
	}
	return query{text: r.text, ordered: ordered}
}

func TestQueries(t *testing.T) {
	eachSeed(t, func(p *pair, g *generator) {
		for range 100 {
			p.compare((&queryWriter{generator: g}).query())
		}
	})
}
