package expr

import (
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func typeNamed(name string) types.Type {
	if name == "money" {
		return types.DecimalOf(10, 2)
	}
	for kind := range types.Interval + 1 {
		if strings.EqualFold(types.Of(kind).String(), name) {
			return types.Of(kind)
		}
	}
	panic("no type " + name)
}

// constantOf reads "text", which has no type yet, or "text::type". The text NULL is null.
func constantOf(t *testing.T, spec string) *plan.Expr {
	t.Helper()
	text, name, typed := strings.Cut(spec, "::")
	e := Const(types.Value{Str: text})
	if text == "NULL" {
		e = Const(types.NullOf(types.Type{}))
	}
	if !typed {
		return e
	}
	e, err := Cast(e, typeNamed(name))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// outcome is an expression's value and type, or the SQLSTATE with which it fails and when.
func outcome(e *plan.Expr, err error) string {
	if err != nil {
		return "refused " + string(sqlerr.From(err).Code)
	}
	v, err := Evaluate(e)
	if err != nil {
		return "failed " + string(sqlerr.From(err).Code)
	}
	return v.String() + " " + v.Type.String()
}

func TestCalls(t *testing.T) {
	for _, c := range [][2]string{
		{"+; 1::integer; 2", "3 INTEGER"},
		{"+; 1::integer; 1.5", "refused 22P02"},
		{"+; 1::integer; NULL", "NULL INTEGER"},
		{"+; 2147483647::integer; 1::integer", "failed 22003"},
		{"+; 2147483647::integer; 1::bigint", "2147483648 BIGINT"},
		{"+; 1.25::money; 0.001", "1.251 DECIMAL(12,3)"},
		{"+; 1::integer; 1::varchar", "refused 42883"},
		{"-; -2147483648::integer", "failed 22003"},
		{"-; 1.5::decimal", "-1.5 DECIMAL(2,1)"},
		{"*; 1.25::money; 3::integer", "3.75 DECIMAL(11,2)"},
		{"/; 2::money; 3::integer", "0.6666666666666667 DECIMAL(24,16)"},
		{"/; -7::integer; 2::integer", "-3 INTEGER"},
		{"/; 1::integer; 0::integer", "failed 22012"},
		{"/; 1::double; 0::integer", "Infinity DOUBLE"},
		{"^; 2::integer; 10::integer", "1024 DOUBLE"},
		{"mod; -7.5::decimal; 2::integer", "-1.5 DECIMAL(2,1)"},

		{"+; 2026-01-31::timestamp; 1 day", "2026-02-01 00:00:00+00 TIMESTAMP"},
		{"+; 9999-12-31::timestamp; 1 day", "failed 22008"},
		{"+; 2026-01-31::date; 1::integer", "2026-02-01 DATE"},
		{"-; 2026-01-31::date; 1 hour::interval", "2026-01-30 23:00:00+00 TIMESTAMP"},
		{"-; 2026-03-01::date; 2026-02-01", "28 INTEGER"},
		{"-; 2026-01-02 02:00::timestamp; 2026-01-01", "1 day 02:00:00 INTERVAL"},
		{"*; 1.5::decimal; 1 minute::interval", "00:01:30 INTERVAL"},
		{"/; 1 minute::interval; 0::integer", "failed 22012"},
		{"<; 2026-01-01::date; 2026-01-01 00:01::timestamp", "t BOOLEAN"},
		{"=; 1767225600000::bigint; 2026-01-01T00:00:00", "t BOOLEAN"},
		{"=; 9223372036854775807::bigint; 9223372036854775807", "t BOOLEAN"},
		{"=; 1::bigint; soon", "refused 22P02"},
		{"=; 2026-01-01::timestamp; 5::bigint", "refused 42883"},
		{"=; 1.25::money; 1.251", "f BOOLEAN"},
		{"in; 1.25::money; 1.251; 1e20; NULL", "NULL BOOLEAN"},
		{"and; 1::integer; true", "refused 42804"},
		{"case; true; 1::integer; a::varchar", "refused 42804"},
		{"case; false; a", "NULL VARCHAR"},
		{"ifnull; NULL; 1::integer; 0.5::decimal", "1.0 DECIMAL(2,1)"},

		{"round; -2.5::decimal", "-3 DECIMAL(2,0)"},
		{"round; 9.995::decimal; 2::integer", "10.00 DECIMAL(4,2)"},
		{"round; 1.5::decimal; 3", "1.500 DECIMAL(5,3)"},
		{"round; 1250::integer; -2::integer", "1300 INTEGER"},
		{"round; 2147483647::integer; -1::integer", "failed 22003"},
		{"round; 5::bigint; -9223372036854775808::bigint", "0 BIGINT"},
		{"round; -1.5::double", "-1 BIGINT"},
		{"round; 1.005::double; 2::integer", "1.01 DOUBLE"},
		{"round; -12345.678::double; -1::integer", "-12350 DOUBLE"},
		{"round; 1e300::double; 400::integer", "1e+300 DOUBLE"},
		{"floor; -0.1::decimal", "-1 DECIMAL(1,0)"},
		{"ceiling; 9.1::decimal", "10 DECIMAL(2,0)"},
		{"ceil; 7::integer", "7 INTEGER"},
		{"sqrt; -1::integer", "NaN DOUBLE"},
		{"ln; 0", "-Infinity DOUBLE"},

		{"len; naïve", "5 INTEGER"},
		{`length; \xc3af::bytes`, "2 INTEGER"},
		{"lcase; ÀZ@[", "àz@[ VARCHAR"},
		{"trim; xxaxy; xy", "a VARCHAR"},
		{"concat; a; NULL; 1::double; true::boolean", "a1.0true VARCHAR"},
		{`||; \x01::bytes; \x02`, `\x0102 BYTES`},
		{"||; 1::integer; 2::integer", "refused 42883"},
		{"replace; banana; an; o", "booa VARCHAR"},
		{"replace; banana; ; o", "banana VARCHAR"},
		{"replace; " + strings.Repeat("a", 9000) + "; a; " + strings.Repeat("b", 9000), "failed 54000"},
		{"substr; naïve; 3; 2", "ïv VARCHAR"},
		{"substr; naïve; -1; 4", "na VARCHAR"},
		{"substr; naïve; 9", " VARCHAR"},
		{"substr; naïve; 1; -1", "failed 22011"},
		{"like; 5%; 5!%; !", "t BOOLEAN"},
		{`like; a\; a\; `, "t BOOLEAN"},
		{`like; a; a\`, "refused 22025"},
		{"like; a; a; !!", "refused 22025"},
		{"like; 1::integer; 1", "refused 42883"},

		{"date_trunc; WEEK; 1969-12-31 13:00", "1969-12-29 00:00:00+00 TIMESTAMP"},
		{"date_trunc; quarter; 2026-06-30::date", "2026-04-01 00:00:00+00 TIMESTAMP"},
		{"date_trunc; fortnight; 2026-06-30", "refused 22023"},
		{"date_part; second; 1969-12-31 23:59:58.5::timestamp", "58.5 DOUBLE"},
		{"date_part; isodow; 2026-01-04::date", "7 DOUBLE"},
		{"date_part; epoch; 1 day::interval", "86400 DOUBLE"},
		{"date_part; year; 1 day::interval", "refused 22023"},
		{"from_unixtime; -1::integer", "1969-12-31 23:59:59.999+00 TIMESTAMP"},
		{"from_unixtime; 1767225600000000::bigint", "failed 22008"},
	} {
		words := strings.Split(c[0], "; ")
		var args []*plan.Expr
		for _, spec := range words[1:] {
			args = append(args, constantOf(t, spec))
		}
		if got := outcome(Bind(words[0], args)); got != c[1] {
			t.Errorf("%.80s: got %.80s, want %s", c[0], got, c[1])
		}
	}
}

func TestCasts(t *testing.T) {
	for _, c := range []struct {
		from, to, want string
		assignable     bool
	}{
		{"2.5::double", "integer", "2 INTEGER", true},
		{"2.5::decimal", "integer", "3 INTEGER", true},
		{"NaN::double", "bigint", "failed 22003", true},
		{"9223372036854775808::double", "bigint", "failed 22003", true},
		{"1.005::double", "money", "1.01 DECIMAL(10,2)", true},
		{"Infinity::double", "money", "failed 22003", true},
		{"0.5::double", "decimal", "0.500000000000 DECIMAL(38,12)", true},
		{"001.50", "decimal", "1.50 DECIMAL(3,2)", true},
		{"x", "integer", "refused 22P02", true},
		{"x::varchar", "integer", "failed 22P02", false},
		{"7::integer", "boolean", "t BOOLEAN", false},
		{"7::bigint", "timestamp", "refused 42846", false},
		{"1969-12-31 23:00::timestamp", "date", "1969-12-31 DATE", true},
		{"1969-12-31 23:00::timestamp", "time", "23:00:00 TIME", true},
		{"2026-01-01::timestamp", "varchar", "2026-01-01T00:00:00.000 VARCHAR", true},
		{"2026-01-01 0:0:0.0001::timestamp", "varchar", "2026-01-01T00:00:00.000100 VARCHAR", true},
		{"1e7::double", "varchar", "1.0E7 VARCHAR", true},
		{"-0.00012::double", "varchar", "-1.2E-4 VARCHAR", true},
		{"-inf::double", "varchar", "-Infinity VARCHAR", true},
	} {
		e, to := constantOf(t, c.from), typeNamed(c.to)
		if got := outcome(Cast(e, to)); got != c.want {
			t.Errorf("cast of %s to %s: got %s, want %s", c.from, c.to, got, c.want)
		}
		if !c.assignable {
			c.want = "refused 42804"
		}
		if got := outcome(Assign(e, to)); got != c.want {
			t.Errorf("assignment of %s to %s: got %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

// Whatever binds must compile, and give a value of its type or a SQL error.
func TestEveryFunctionOnEveryType(t *testing.T) {
	var operands []*plan.Expr
	for _, spec := range []string{
		"NULL", "day", "true::boolean", "-2147483648::integer", "-9223372036854775808::bigint", "NaN::double", "0::money",
		"hour::varchar", `\xff::bytes`, "0001-01-01::date", "24:00::time", "9999-12-31 23:59::timestamp", "-100000000 days::interval",
	} {
		operands = append(operands, constantOf(t, spec))
	}
	array := bind(t, ArrayFunc, bigConst(1), operands[0])
	operands = append(operands, array, bind(t, MapFunc, operands[1], array), bind(t, NumberedFunc, array))
	lists := [][]*plan.Expr{nil}
	for i := 0; len(lists[i]) < 3; i++ {
		for _, operand := range operands {
			lists = append(lists, append(slices.Clone(lists[i]), operand))
		}
	}
	for _, fn := range functions {
		computed := 0
		for _, args := range lists {
			e, err := Bind(fn.names[0], args)
			var v types.Value
			if err == nil {
				v, err = Evaluate(e)
			}
			if err == nil && v.Type == e.Type {
				computed++
			} else if err == nil || sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatalf("%s(%s): got %s, %v", fn.names[0], typeList(args), v.Type, err)
			}
		}
		takesMore := len(fn.overloads) > 0 && len(fn.overloads[0].params) > 3
		if boundElsewhere := fn.overMembers != nil || slices.Contains([]string{structFunc, fieldFunc, JoinedFunc}, fn.names[0]); computed == 0 && !boundElsewhere && !takesMore {
			t.Errorf("%s took nothing", fn.names[0])
		}
	}
}

func TestUnreachedBranchDoesNotFail(t *testing.T) {
	e := bind(t, "case", constantOf(t, "false"), bind(t, "/", bigConst(1), bigConst(0)), bigConst(2))
	if got := outcome(e, nil); got != "2 BIGINT" {
		t.Errorf("got %s", got)
	}
}

func TestMessages(t *testing.T) {
	args := []*plan.Expr{Column(0, types.Of(types.Timestamp)), bigConst(1)}
	for name, want := range map[string][2]string{
		"lengt":  {"function lengt(TIMESTAMP, BIGINT) does not exist", "Did you mean length?"},
		"zzz":    {"function zzz(TIMESTAMP, BIGINT) does not exist", "SHOW FUNCTIONS"},
		"substr": {"function substr(TIMESTAMP, BIGINT) does not exist", "substr(text, start [, length])"},
		">":      {"operator does not exist: TIMESTAMP > BIGINT", "from_unixtime"},
	} {
		_, err := Bind(name, args)
		if got := sqlerr.From(err); got.Message != want[0] || !strings.Contains(got.Hint, want[1]) {
			t.Errorf("%s: got %q with hint %q", name, got.Message, got.Hint)
		}
	}
}

func TestFormat(t *testing.T) {
	columns := []types.Column{{Name: "n", Type: types.Of(types.Int)}, {Name: "s", Type: textType}}
	n, s := Column(0, columns[0].Type), Column(1, columns[1].Type)
	e := bind(t, "case",
		bind(t, "or", bind(t, "in", n, bigConst(1), bigConst(2)), bind(t, "not", bind(t, "is null", s))),
		bind(t, "concat", n, constantOf(t, "it's")))
	const want = "CASE WHEN ((n IN (1, 2)) OR (NOT (s IS NULL))) THEN concat(CAST(n AS VARCHAR), 'it''s') END"
	if got := Format(e, columns); got != want {
		t.Errorf("got %s", got)
	}
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	for _, doc := range Functions() {
		if doc.Example == "" || !strings.HasSuffix(doc.Summary, ".") {
			t.Errorf("incomplete: %+v", doc)
		}
	}
}

func TestSuggest(t *testing.T) {
	for word, want := range map[string]string{"amuont": "amount", "STATUS": "status", "ids": "id", "x": "", "price": ""} {
		if got := Suggest(word, []string{"id", "amount", "status", "y"}); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}

func FuzzLike(f *testing.F) {
	f.Add("banana", "%an_n%")
	f.Add("5%", `_\%`)
	f.Fuzz(func(t *testing.T, s, pattern string) {
		text, wanted := []rune(s[:min(len(s), 16)]), []rune(pattern[:min(len(pattern), 10)])
		p, err := compileLike(string(wanted), defaultEscape, false)
		if err == nil && p.matches(string(text)) != naiveLike(text, wanted) {
			t.Errorf("%q LIKE %q is wrong", string(text), string(wanted))
		}
	})
}
