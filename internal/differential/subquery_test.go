//go:build integration

package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// nestingWriter writes queries with subqueries in their expressions, each of which can read the columns of all around it.
type nestingWriter struct {
	*queryWriter
	// depth is how many more levels of subquery there may be.
	depth int
}

// keyKinds are those whose values often meet.
var keyKinds = []kind{small, integer, bigint, decimal, text, date}

func (w *nestingWriter) of(columns []column, k kind) string {
	if columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != k }); len(columns) == 0 {
		return w.literal(k)
	}
	return pick(w.generator, columns...).name
}

// relate compares a column of one list with one of another, most often for equality.
func (w *nestingWriter) relate(own, other []column) string {
	k := pick(w.generator, keyKinds...)
	operator := pick(w.generator, " = ", " = ", " = ", " < ", " <> ", " IS NOT DISTINCT FROM ")
	return w.of(own, k) + operator + w.of(other, k)
}

// rows returns FROM and WHERE, and adds the columns to the scope, which the caller restores.
func (w *nestingWriter) rows() (clauses string, own []column) {
	outer := w.scope
	if len(outer) > 0 && w.depth > 0 && w.oneIn(5) {
		clauses, own = w.derived()
	} else {
		clauses, own = w.source(0)
	}
	if w.oneIn(3) {
		var joined string
		joined, own = w.joined(own)
		clauses += joined
	}
	w.scope = slices.Concat(outer, own)
	var conjuncts []string
	if len(outer) > 0 && !w.oneIn(5) {
		conjuncts = append(conjuncts, w.relate(own, outer))
	}
	if w.oneIn(3) {
		conjuncts = append(conjuncts, w.condition())
	}
	if w.depth > 0 && w.oneIn(3) {
		conjuncts = append(conjuncts, w.test())
	}
	if conjuncts != nil {
		clauses += " WHERE " + strings.Join(conjuncts, pick(w.generator, " AND ", " AND ", " AND ", " OR "))
	}
	return " FROM " + clauses, own
}

// derived returns a subquery in FROM that reads the columns in scope.
func (w *nestingWriter) derived() (string, []column) {
	r, alias := w.inner([]kind{pick(w.generator, keyKinds...), small}), w.alias()
	return "(" + r.text + ") " + alias, r.columns(alias)
}

// joined returns a join to some columns, and all the columns after it.
func (w *nestingWriter) joined(left []column) (string, []column) {
	outer := w.scope
	defer func() { w.scope = outer }()
	w.scope = slices.Concat(outer, left)
	switch alias := w.alias(); {
	case w.oneIn(5):
		series := fmt.Sprintf("generate_series(%s, 2) WITH ORDINALITY %s (x, n)", w.of(w.scope, small), alias)
		return pick(w.generator, ", "+series, " LEFT JOIN LATERAL "+series+w.sometimesOn(alias+".x")), append(left, column{alias + ".x", small}, column{alias + ".n", bigint})
	case w.depth > 0 && w.oneIn(5):
		query, columns := w.derived()
		return pick(w.generator, ", LATERAL "+query, " LEFT JOIN LATERAL "+query+w.sometimesOn(columns[1].name)), append(left, columns...)
	}
	text, right := w.source(0)
	w.scope = slices.Concat(w.scope, right)
	how, on := pick(w.generator, "INNER", "LEFT", "RIGHT", "FULL"), w.relate(left, right)
	if how == "FULL" {
		on = w.of(left, small) + " = " + w.of(right, small) // PostgreSQL needs an equality
	}
	if w.depth > 0 && w.oneIn(3) {
		on += " AND " + w.test()
	} else if len(outer) > 0 && w.oneIn(2) {
		on += " AND " + w.relate(pick(w.generator, left, right), outer)
	}
	return " " + how + " JOIN " + text + " ON " + on, slices.Concat(left, right)
}

// sometimesOn returns the condition of a lateral join, which may test a small number.
func (w *nestingWriter) sometimesOn(name string) string {
	return " ON " + pick(w.generator, "true", name+" > "+w.of(w.scope, small))
}

// inner returns a query one level down.
func (w *nestingWriter) inner(shape []kind) relation {
	w.depth--
	defer func() { w.depth++ }()
	return w.combined(shape)
}

func (w *nestingWriter) combined(shape []kind) relation {
	r := w.plain(shape)
	for w.oneIn(7) {
		r.text += pick(w.generator, " UNION ", " INTERSECT ", " EXCEPT ") + pick(w.generator, "", "ALL ") + w.plain(shape).text
	}
	if w.oneIn(5) {
		r = w.sorted(r, true)
		r.text += pick(w.generator, "", " OFFSET 2")
	}
	return r
}

func (w *nestingWriter) plain(shape []kind) relation {
	outer := w.scope
	defer func() { w.scope = outer }()
	rest, own := w.rows()
	var list selection
	if !w.oneIn(3) {
		for _, k := range shape {
			list.add(w.value(k), k)
		}
		return list.relation(pick(w.generator, "", "", "", "DISTINCT "), rest)
	}
	if w.scope = outer; w.oneIn(2) {
		key := pick(w.generator, own...)
		w.scope, rest = append(slices.Clip(outer), key), rest+" GROUP BY "+key.name
	}
	for _, k := range shape {
		list.add(w.summary(own, k), k)
	}
	if w.depth > 0 && w.oneIn(3) {
		rest += " HAVING " + w.test()
	}
	return list.relation("", rest)
}

// summary returns an aggregate of some columns.
func (w *nestingWriter) summary(own []column, k kind) string {
	c := pick(w.generator, own...)
	order := " ORDER BY " + c.name + w.direction()
	switch {
	case k == text && w.oneIn(2):
		value := w.of(own, text)
		return "string_agg(" + value + ", '|'" + order + ", " + value + ")"
	case k == small || k == integer || k == bigint && w.oneIn(2):
		return "CAST(count(" + pick(w.generator, "*", c.name, "DISTINCT "+c.name) + ") AS " + typeNames[k] + ")"
	}
	return pick(w.generator, "min", "max") + "(" + w.of(own, k) + ") FILTER (WHERE " + c.name + " IS NOT NULL)"
}

// value returns an expression that may have a subquery.
func (w *nestingWriter) value(k kind) string {
	if w.depth == 0 || w.oneIn(2) {
		return w.of(w.scope, k)
	}
	r, alias := w.inner([]kind{k}), w.alias()
	from := " FROM (" + r.text + ") " + alias
	first := "(SELECT c0" + from + " ORDER BY 1" + w.direction() + " LIMIT 1)"
	switch w.IntN(5) {
	case 0:
		return "(SELECT " + w.summary(r.columns(alias), k) + from + ")"
	case 1:
		return "(ARRAY(SELECT c0" + from + " ORDER BY 1" + w.direction() + "))[2]"
	case 2:
		return "CASE WHEN " + w.test() + " THEN " + first + " ELSE " + w.of(w.scope, k) + " END"
	case 3:
		return "coalesce(" + w.of(w.scope, k) + ", " + first + ")"
	}
	return first
}

// test returns a condition that has a subquery.
func (w *nestingWriter) test() string {
	k := pick(w.generator, keyKinds...)
	operand, comparison := w.of(w.scope, k), pick(w.generator, " = ", " <> ", " < ", " <= ", " > ", " >= ")
	switch w.IntN(4) {
	case 0:
		return pick(w.generator, "", "NOT ") + "EXISTS (" + w.inner([]kind{k}).text + ")"
	case 1:
		return "(" + operand + pick(w.generator, " IN (", " NOT IN (") + w.inner([]kind{k}).text + "))" + pick(w.generator, "", "", " IS NULL")
	case 2:
		return "(" + operand + comparison + pick(w.generator, "ANY (", "ALL (") + w.inner([]kind{k}).text + "))" + pick(w.generator, "", " IS NOT FALSE")
	}
	return operand + comparison + w.value(k)
}

// ranking returns a query with ties, whose result is the same however they are broken.
func (w *nestingWriter) ranking() relation {
	list, alias, partition, from := w.stored("s", "u", "t")
	key := pick(w.generator, w.scope...).name
	if w.oneIn(3) {
		return list.relation("DISTINCT ON ("+key+") ", from+" ORDER BY "+key+w.direction()+", "+w.value(small)+w.direction()+", "+alias+".id")
	}
	for _, function := range []string{"rank", "dense_rank"} {
		list.add(function+"() OVER ("+partition+" ORDER BY "+pick(w.generator, key, w.value(text))+w.direction()+")", bigint)
	}
	return list.relation("", from)
}

func TestSubqueries(t *testing.T) {
	eachSeed(t, func(p *pair, g *generator) {
		for range 40 {
			g.scope = nil
			w := &nestingWriter{queryWriter: &queryWriter{generator: g}, depth: pick(g, 1, 1, 2)}
			if w.oneIn(8) {
				p.compare(query{text: w.ranking().text})
			} else {
				p.compare(query{text: w.combined([]kind{pick(g, keyKinds...), pick(g, keyKinds...)}).text})
			}
		}
	})
}
