//go:build integration

package differential

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// This file holds every deliberate difference from PostgreSQL. The generator
// writes one text for both, in which «ours¦theirs» marks a different spelling.

var spelling = regexp.MustCompile(`«([^¦]*)¦([^»]*)»`)

func forChronos(text string) string { return spelling.ReplaceAllString(text, "$1") }

func forPostgres(text string) string {
	return postgresTypes.Replace(spelling.ReplaceAllString(text, "$2"))
}

// postgresTypes renames the types whose names mean something else there.
var postgresTypes = strings.NewReplacer(
	// TIMESTAMP is an instant. The session's zone is UTC, as the calendar functions' is here.
	"TIMESTAMP", "TIMESTAMPTZ",
	// Text is ordered by its bytes, but its case follows Unicode.
	"VARCHAR,", `TEXT COLLATE "C.utf8",`,
)

// failOnError ends each CREATE, since by default a row that fails is set aside and the query goes on.
const failOnError = "« WITH (ON_ERROR='fail')¦»"

// respelled lists the forms that need other words to mean the same in PostgreSQL.
var respelled = map[kind][]string{
	integer: {
		// As in ksqlDB, sign gives an INTEGER for every type.
		"sign({n})«¦::int»",
	},
	double: {
		// As in ksqlDB, log is the natural logarithm.
		"«log¦ln»(abs({f}) + 1)",
		// date_part has no zone there.
		"date_part('hour', «{T}, 'Asia/Kathmandu'¦{T} AT TIME ZONE 'Asia/Kathmandu'»)",
	},
	text: {
		// As in ksqlDB, trim takes control characters too.
		"«trim({S})¦btrim({S}, E' \\t\\n')»",
		// ksqlDB's regexp_replace changes every match, and writes groups with $.
		"regexp_replace({s}, '(a)(b?)', «'$2$1'¦'\\2\\1', 'g'»)",
		// ksqlDB's lpad and rpad give NULL for an empty filler or a negative length, so neither is asked for.
		"lpad({s}, abs({k}), 'xé')", "rpad({s}, abs({k}), 'xé')",
		// ksqlDB's substring counts a negative start from the end. substr is PostgreSQL's.
		"substring({s}, abs({k}) + 1, {k})",
		// A cast to VARCHAR gives ksqlDB's text for doubles and timestamps, so only these types are cast.
		"CAST({l} AS VARCHAR)", "CAST({b} AS VARCHAR)", "CAST({d} AS VARCHAR)",
	},
	timestamp: {
		// There is no type for a clock's reading, so it is held as that reading in UTC.
		"timezone('America/Sao_Paulo', {t})«¦::timestamptz»",
	},
}

// narrowed lists the forms whose arguments are kept to where the two agree.
var narrowed = map[kind][]string{
	// A DECIMAL has 38 digits and a fixed scale, where PostgreSQL's grows as
	// needed. So products and quotients are of columns and literals alone, and
	// quotients are rounded to digits that both compute.
	decimal: {"({N} * {N})", "round({N} / {N}, 4)"},
	// Doubles give Infinity and NaN where PostgreSQL fails. So they start small,
	// and divisors and the arguments of roots are kept in range.
	double: {"({f} / (abs({f}) + 1))", "sqrt(abs({f}))", "({F} * {F})"},
	// As in ksqlDB, round takes the halves of a DOUBLE upward, and gives a BIGINT.
	bigint: {"«round({F})¦floor({F} + 0.5)::bigint»"},
}

// sameDouble lets the last bits differ, since libraries round differently and avg of integers is a DOUBLE.
func sameDouble(ours, theirs string) bool {
	a, aErr := strconv.ParseFloat(ours, 64)
	b, bErr := strconv.ParseFloat(theirs, 64)
	return ours == theirs || aErr == nil && bErr == nil && math.Abs(a-b) <= 1e-9*max(1, math.Abs(a))
}

// withoutScale drops zeros at the end: a DECIMAL's scale belongs to its type, and not to each value.
func withoutScale(number string) string {
	if strings.Contains(number, ".") {
		return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number
}

// Neither system promises in which order, or whether, it evaluates what a
// result does not depend on: PostgreSQL folds away a call on NULL, and fails on
// a constant that no row reaches. So a form that can fail is never nested, and
// errors are compared by class, since rows may fail in either order.
func sameError(ours, theirs string) bool { return ours[:2] == theirs[:2] }
