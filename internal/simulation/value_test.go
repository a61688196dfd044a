package simulation

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// All times and lengths are milliseconds.
const (
	second = 1000
	hour   = 3600 * second
	day    = 24 * hour

	// never and forever are far enough from the ends of int64 to add lengths to.
	never   = math.MinInt64 / 2
	forever = math.MaxInt64 / 2
)

// value is NULL, a number or text. Booleans and times are numbers. Workloads keep numbers small enough to be exact.
type value struct {
	valid, isText bool
	number        float64
	text          string
}

func number[T int | int64 | float64](n T) value { return value{valid: true, number: float64(n)} }

func text(s string) value { return value{valid: true, isText: true, text: s} }

func boolean(b bool) value {
	if b {
		return number(1)
	}
	return number(0)
}

func (v value) String() string {
	switch {
	case !v.valid:
		return "NULL"
	case v.isText:
		return "'" + v.text + "'"
	}
	return strconv.FormatFloat(v.number, 'f', -1, 64)
}

func compareValues(a, b value) int {
	return cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.text, b.text))
}

// near reports whether two values are equal but for a relative error.
func near(a, b value, tolerance float64) bool {
	return a.valid == b.valid && a.text == b.text && math.Abs(a.number-b.number) <= tolerance*max(math.Abs(b.number), 1)
}

// row holds values by the names of their columns.
type row map[string]value

// show returns some columns as text that tells different values apart.
func (r row) show(columns []string) string {
	parts := make([]string, len(columns))
	for i, name := range columns {
		parts[i] = name + "=" + r[name].String()
	}
	return strings.Join(parts, " ")
}

func (r row) time() int64 {
	if !r["ts"].valid {
		return never
	}
	return int64(r["ts"].number)
}

// column is a column that a query may read.
type column struct{ name, sqlType string }

func (c column) numeric() bool { return c.sqlType != "VARCHAR" && c.sqlType != "BOOLEAN" }

func timestampSQL(t int64) string { return time.UnixMilli(t).UTC().Format("'2006-01-02 15:04:05.000'") }

func lengthSQL(length int64) string { return fmt.Sprintf("%d MILLISECONDS", length) }

func intervalSQL(length int64) string { return fmt.Sprintf("INTERVAL '%d milliseconds'", length) }
