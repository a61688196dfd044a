//go:build integration

package differential

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// kind is a type, as the letter that stands for it in a form.
type kind byte

const (
	boolean   kind = 'b'
	small     kind = 'k' // an INTEGER near zero, for counts and positions
	integer   kind = 'i'
	bigint    kind = 'l'
	decimal   kind = 'n'
	double    kind = 'f'
	text      kind = 's'
	date      kind = 'd'
	timestamp kind = 't'
)

var kinds = []kind{boolean, small, integer, bigint, decimal, double, text, date, timestamp}

var typeNames = map[kind]string{
	boolean: "BOOLEAN", small: "INTEGER", integer: "INTEGER", bigint: "BIGINT", decimal: "DECIMAL(12,3)",
	double: "DOUBLE PRECISION", text: "VARCHAR", date: "DATE", timestamp: "TIMESTAMP",
}

// samples lists the values of each kind: few, so that they often meet.
var samples = map[kind][]string{
	boolean: {"true", "false"},
	small:   {"-3", "-1", "0", "1", "2", "3", "7"},
	integer: {"0", "1", "-1", "2", "7", "100", "-46341", "2147483647", "-2147483648"},
	bigint:  {"0", "1", "-1", "2", "7", "4294967296", "9223372036854775807", "-9223372036854775808"},
	decimal: {"0", "1", "-1", "0.5", "-2.5", "0.001", "1234.565", "-0.049", "999999999.999", "-999999999.999"},
	double:  {"0", "1", "-1", "0.5", "2.5", "-1.5", "0.125", "1024", "-3e9"},
	text:    {"", "a", "ab", "Ab", " a b\t", "banana", "a,b,,c", "12", "-7", "naïve É", "%_", "it''s", "日本\n語"},
	date:    {"1970-01-01", "1969-12-31", "2024-02-29", "2026-12-31", "2021-01-03", "1900-03-01"},
	timestamp: {
		"1970-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2024-02-29 12:30:45.5", "2026-03-29 01:00:00",
		"2026-10-25 00:30:00", "2026-10-25 01:30:00", "2021-01-03 23:59:59", "2100-12-31 09:05:00.012",
	},
}

// In a form, {i} is any expression of that kind, and {x} one of a kind that is
// chosen once. {I} is a column or literal, the same wherever it is repeated in
// the two halves of a spelling. (a|b) after a tilde is a choice of words.

// total lists forms that never fail.
var total = map[kind][]string{
	boolean: {
		"({x} ~(=|<>|<|<=|>|>=) {x})", "({x} IS ~(|NOT) DISTINCT FROM {x})", "({x} IS ~(|NOT) NULL)",
		"({x} ~(|NOT) IN ({x}, {x}, {x}))", "({x} ~(|NOT) BETWEEN {x} AND {x})",
		"({b} ~(AND|OR) {b})", "(NOT {b})", "({b} IS ~(|NOT) ~(TRUE|FALSE|UNKNOWN))",
		"({i} ~(=|<) {l})", "({l} ~(=|<) {n})", "({k} ~(=|<) {f})", "({d} ~(=|<) {t})",
		"({s} ~(|NOT) ~(LIKE|ILIKE) '~(a%|%a_|_|%É|\\%%|%an%a)')", "starts_with({s}, {s})",
		"({s} ~(~|~*|!~) '~(^a|b$|[0-9]+|本.語|^[^,]*,b|é)')",
	},
	small:   {"length({S})", "strpos({S}, {s})", "position({s} IN {S})", "octet_length({S})"},
	integer: {"ascii({s})", "({D} - {D})", "CAST({b} AS INTEGER)", "({k} ~(+|-|*) {k})", "{k}"},
	bigint:  {"CAST({i} AS BIGINT)", "({l} % 5)", "({l} / 3)"},
	decimal: {"({n} ~(+|-) {n})", "(- {n})", "~(abs|floor|ceil|round|trunc)({n})", "~(round|trunc)({n}, ~(-1|0|1|2))", "({n} + {i})"},
	double:  {"({f} ~(+|-) {f})", "~(abs|floor|ceil)({f})", "CAST({k} AS DOUBLE PRECISION)"},
	text: {
		"({s} || {s})", "concat({s}, {i}, {s})", "concat_ws({s}, {s}, {l}, {s})", "~(lower|upper|reverse|md5|btrim|ltrim|rtrim)({s})",
		"~(btrim|ltrim|rtrim)({s}, {s})", "~(left|right|substr)({s}, {k})", "repeat({S}, {K})", "~(replace|translate)({s}, {s}, {s})",
		"split_part({s}, ~(','|'a'|'an'|''), ~(1|2|3|-1|-2))", "format('%s|%-4s|%3$L|%1$5s', {s}, {i}, {s})",
		"regexp_replace({s}, '~(a|[ab]+|(n)a|^|\\s)', '~(|<\\&>|x)', '~(|g|gi)')",
		"to_char({t}, '~(YYYY-MM-DD HH24:MI:SS.US|Dy DD Mon YY HH12 am|FMDay, FMMonth FMDD|IYYY-IW-ID DDD Q WW D|MONTH MS SSSS OF)')",
		"to_char({N}, '~(9999.99|FM9,990.00|0000|S999|FM999.99|999,999,999.9MI|990.9S|FM0.909)')", "to_char({i}, '~(999|FM9,999,999,999|000)')",
	},
	date: {"({D} ~(+|-) {K})", "CAST({t} AS DATE)", "to_date(to_char({t}, 'DD Mon YYYY'), 'DD Mon YYYY')"},
	timestamp: {
		"({t} ~(+|-) INTERVAL '~(1 second|90 minutes|36 hours)')", "CAST({d} AS TIMESTAMP)",
		"date_trunc('~(second|minute|hour|day|week|month|quarter|year)', {t})",
		"date_trunc('~(hour|day|week|month)', {t}, '~(Europe/Berlin|Asia/Kolkata)')",
		"date_bin(INTERVAL '~(7 minutes|25 hours)', {t}, {t})", "to_timestamp({F})",
		"to_timestamp(to_char({t}, 'YYYYMMDD HH12:MI:SS.MS PM'), 'YYYYMMDD HH12:MI:SS.MS PM')",
	},
}

// anyKind lists the forms whose result is of the kind {x}.
var anyKind = []string{
	"coalesce({x}, {x})", "nullif({x}, {x})", "~(greatest|least)({x}, {x}, {x})",
	"CASE WHEN {b} THEN {x} WHEN {b} THEN {x} END", "CASE {k} WHEN {k} THEN {x} ELSE {x} END",
}

// partial lists forms that fail on some values, or whose results are too inexact to compute further with.
var partial = map[kind][]string{
	integer: {
		"({i} ~(+|-|*|/|%) {i})", "(- {i})", "abs({i})", "CAST({l} AS INTEGER)", "CAST({n} AS INTEGER)", "CAST({f} AS INTEGER)",
		"CAST({s} AS INTEGER)", "width_bucket({f}, {f}, {f}, {k})",
	},
	bigint:  {"({l} ~(+|-|*|/|%) {l})", "({i} ~(+|*) {l})", "(- {l})", "abs({l})", "mod({l}, {i})"},
	decimal: {"({n} % {n})", "div({n}, {n})", "CAST({n} AS DECIMAL(5,1))", "CAST({l} AS DECIMAL(12,2))", "CAST({s} AS DECIMAL(4,1))"},
	double: {
		"~(sin|cos|atan|tanh|cbrt|degrees|radians)({f})", "atan2({f}, {f})", "log10(abs({f}) + 1)", "CAST({n} AS DOUBLE PRECISION)",
		"date_part('~(year|quarter|month|week|day|dow|isodow|doy|isoyear|hour|minute|second|milliseconds|epoch)', {t})",
	},
	text:      {"substr({s}, {k}, {k})", "split_part({s}, {s}, {k})"},
	date:      {"make_date(2024, {k}, {k} * 10)"},
	timestamp: {"make_timestamptz(2026, 3, 29, {k}, {k}, {f}, 'Europe/Berlin')"},
}

// generator writes random SQL over the columns that are in scope.
type generator struct {
	*rand.Rand
	scope []column
	// columnsOnly leaves out literals, so that nothing is computed ahead of the rows.
	columnsOnly bool
}

type column struct {
	name string
	kind kind
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) literal(k kind) string {
	value := "'" + pick(g, samples[k]...) + "'"
	if g.oneIn(7) {
		value = "NULL"
	}
	if k == text {
		return "(CAST(" + value + " AS TEXT)«¦ COLLATE \"C.utf8\"»)"
	}
	return "CAST(" + value + " AS " + typeNames[k] + ")"
}

func (g *generator) leaf(k kind) string {
	matching := slices.DeleteFunc(slices.Clone(g.scope), func(c column) bool { return c.kind != k })
	if len(matching) == 0 || !g.columnsOnly && g.oneIn(4) {
		return g.literal(k)
	}
	return pick(g, matching...).name
}

// expression returns one that does not fail.
func (g *generator) expression(k kind, depth int) string {
	switch {
	case depth == 0 || g.oneIn(5):
		return g.leaf(k)
	case g.oneIn(5):
		return g.fill(pick(g, anyKind...), k, depth-1)
	default:
		return g.fill(pick(g, total[k]...), pick(g, kinds...), depth-1)
	}
}

var (
	choice      = regexp.MustCompile(`~\(((?:[^()]|\([^()]*\))*)\)`)
	placeholder = regexp.MustCompile(`\{[a-zA-Z]\}`)
)

// fill makes a form's choices and writes its operands.
func (g *generator) fill(form string, x kind, depth int) string {
	form = choice.ReplaceAllStringFunc(form, func(words string) string {
		return pick(g, strings.Split(words[2:len(words)-1], "|")...)
	})
	leaves := map[kind]string{}
	return placeholder.ReplaceAllStringFunc(form, func(name string) string {
		switch k := kind(name[1]); {
		case k == 'x':
			return g.expression(x, depth)
		case k < 'a':
			if leaves[k] == "" || !strings.Contains(form, "«") {
				leaves[k] = g.leaf(k + 'a' - 'A')
			}
			return leaves[k]
		default:
			return g.expression(k, depth)
		}
	})
}

func TestExpressions(t *testing.T) {
	eachSeed(t, func(p *pair, g *generator) {
		g.scope = columnsOf("s")
		for range 150 {
			p.compare(query{text: "SELECT id, " + g.expression(pick(g, kinds...), 3) + " AS v FROM s"})
		}
	})
}

// Each form is tried on columns. Where either system fails, each of some rows must fail alike.
func TestForms(t *testing.T) {
	eachSeed(t, func(p *pair, g *generator) {
		g.scope, g.columnsOnly = columnsOf("s"), true
		for _, forms := range []map[kind][]string{total, partial, respelled, narrowed} {
			for _, k := range slices.Sorted(maps.Keys(forms)) {
				for _, form := range forms[k] {
					text := "SELECT id, " + g.fill(form, pick(g, kinds...), 0) + " AS v FROM s"
					if failed := p.compare(query{text: text}); failed {
						for id := range 10 {
							p.compare(query{text: fmt.Sprint(text, " WHERE id = ", id)})
						}
					}
				}
			}
		}
	})
}
