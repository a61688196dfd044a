package expr

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// These are the edges that neither the examples nor the comparison with PostgreSQL reach.
func TestFunctionEdges(t *testing.T) {
	for _, c := range [][2]string{
		{"substring; naïve; -9; 2", "na VARCHAR"},
		{"substring; naïve; 0; 2", "na VARCHAR"},
		{`substring; \x010203::bytes; -2`, `\x0203 BYTES`},
		{`lpad; \x01::bytes; 4; \x0203`, `\x02030201 BYTES`},
		{"lpad; a; -1; b", "NULL VARCHAR"},
		{"rpad; a; 9223372036854775807; b", "failed 54000"},
		{"repeat; ab; 9223372036854775807", "failed 54000"},
		{"instr; éaaa; aa; 1; 2", "3 INTEGER"},
		{"instr; éaaa; aa; -1; 2", "2 INTEGER"},
		{"instr; éaaa; a; 1; 0", "0 INTEGER"},
		{`chr; \ud83d\ude00`, "😀 VARCHAR"},
		{"chr; 55296::integer", "NULL VARCHAR"},
		{"mask_left; Ab; -1", "failed 22023"},
		{"mask_keep_right; Ab; 5", "Ab VARCHAR"},
		{`format; %2$I|%1$-3s|%3L|%%; é; a"b; NULL`, `"a""b"|é  |'a"b'|% VARCHAR`},
		{"format; %s", "refused 22023"},
		{"regexp_extract; (a)|b; b; 1", "NULL VARCHAR"},
		{"regexp_extract; (?=a); a", "refused 2201B"},
		{`regexp_replace; ab; (?<x>a); ${x}\$$0`, "a$ab VARCHAR"},
		{"regexp_replace; ab; a; $", "refused 22023"},
		{"regexp_like; a; a; g", "refused 22023"},
		{"encode; 0xfff; hex; ascii", "\x0f\uFFFD VARCHAR"},
		{"to_bytes; g; hex", "failed 22023"},
		{"from_bytes; a; rot13", "refused 22023"},
		{`int_from_bytes; \xff`, "NULL INTEGER"},
		{`uuid; \x000102030405060708090a0b0c0d0e0f`, "00010203-0405-0607-0809-0a0b0c0d0e0f VARCHAR"},
		{`extractjsonfield; {"a.b": [0, { "c": 1.50 }]}; $["a.b"][1]`, `{"c":1.50} VARCHAR`},
		{`extractjsonfield; {"a": 1; $.a`, "NULL VARCHAR"},
		{"extractjsonfield; {}; a", "refused 22023"},
		{"json_array_contains; [1, null]; NULL", "t BOOLEAN"},
		{`json_array_contains; ["1", 1.5]; 1::integer`, "f BOOLEAN"},
		{`json_concat; [1, 2]; {"a": 1}; null; []`, `[1,2,{"a":1},null] VARCHAR`},
		{`json_concat; {"a": 1, "b": 2}; {"a": [ ]}`, `{"a":[],"b":2} VARCHAR`},
		{"url_extract_path; /%ff", "/\uFFFD VARCHAR"},
		{"url_extract_host; http://a b", "failed 22P02"},
		{"trunc; 1.15::double; 2", "1.15 DOUBLE"},
		{"trunc; -199.9::double; -2", "-100 DOUBLE"},
		{"geo_distance; 91; 0; 0; 0", "failed 22023"},
		{"timestampadd; days; 9223372036854775807; 2026-01-01", "failed 22008"},
		{"dateadd; months; 1; 2026-01-01", "refused 22023"},
		{"format_timestamp; 2026-01-01; yyyy; Mars", "refused 22023"},
		{"parse_date; 2026-01-01 23:00 -05; yyyy-MM-dd HH:mm X", "2026-01-01 DATE"},
		{"to_char; 1::integer; RN", "refused 0A000"},
	} {
		words := strings.Split(c[0], "; ")
		var args []*plan.Expr
		for _, spec := range words[1:] {
			args = append(args, constantOf(t, spec))
		}
		if got := outcome(Bind(words[0], args)); got != c[1] {
			t.Errorf("%s: got %.80s, want %s", c[0], got, c[1])
		}
	}
}

func TestVolatileCallsDifferByRow(t *testing.T) {
	in := textBatch()
	for _, name := range []string{"random", "uuid"} {
		out := mustCompile(t, bind(t, name)).Eval(in, in.Sel, &Failures{})
		if out.Get(0) == out.Get(1) {
			t.Errorf("%s gave %s twice", name, out.Get(0))
		}
	}
}

// textBatch has columns of URLs, of JSON and of timestamps.
func textBatch() *batch.Batch {
	in := batch.New([]types.Type{textType, textType, types.Of(types.Timestamp)})
	random := rand.New(rand.NewPCG(1, 2))
	for range 1024 {
		n := strconv.Itoa(random.IntN(1e6))
		in.AppendValues(
			types.StringValue("https://www.example.com/Shop/"+n+"/cart/item.htm?query=1&campaign="+n),
			types.StringValue(`{"id": `+n+`, "user": {"name": "u`+n+`"}}`),
			types.IntValue(types.Timestamp, random.Int64N(2e15)))
	}
	return in
}

func textCalls(t testing.TB) []*plan.Expr {
	link, document, at := Column(0, textType), Column(1, textType), Column(2, types.Of(types.Timestamp))
	s := func(text string) *plan.Expr { return Const(types.StringValue(text)) }
	return []*plan.Expr{
		bind(t, "length", link),
		bind(t, "lower", link),
		bind(t, "replace", link, s("c"), s("")),
		bind(t, "split_part", link, s("/"), bigConst(5)),
		bind(t, "regexp_extract", s("&campaign=([^&]*)"), link, bigConst(1)),
		bind(t, "regexp_replace", link, s(`\d+`), s("<$0>")),
		bind(t, "~", link, s(`/\d+/`)),
		bind(t, "format", s("%s at %L"), link, at),
		bind(t, "md5", link),
		bind(t, "date_part", s("hour"), at),
		bind(t, "date_trunc", s("day"), at, s("Asia/Tokyo")),
		bind(t, "format_timestamp", at, s("yyyy-MM-dd HH:mm:ss")),
		bind(t, "extractjsonfield", document, s("$.user.name")),
	}
}

func TestTextCallsDoNotAllocateByRow(t *testing.T) {
	in := textBatch()
	// The race detector empties pools at random, and the JSON decoder comes from one.
	for _, e := range slices.DeleteFunc(textCalls(t), func(e *plan.Expr) bool { return e.Func == "extractjsonfield" }) {
		program := mustCompile(t, e)
		var failed Failures
		if n := testing.AllocsPerRun(3, func() { program.Eval(in, in.Sel, &failed) }); n > 2 || len(failed.List) > 0 {
			t.Errorf("%s: %v allocations, %d failures", e.Func, n, len(failed.List))
		}
	}
}

func BenchmarkTextCalls(b *testing.B) {
	in := textBatch()
	for _, e := range textCalls(b) {
		b.Run(e.Func, func(b *testing.B) {
			program := mustCompile(b, e)
			var failed Failures
			for b.Loop() {
				program.Eval(in, in.Sel, &failed)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*in.Len), "ns/row")
		})
	}
}

// Every function that parses a pattern gives valid text or a SQL error.
func FuzzPatternArguments(f *testing.F) {
	f.Add(`{"a": [1, {"b": "é"}]}`, `$.a[1]["b"]`)
	f.Add("é", "%1$-4L %I %%")
	f.Add("abc", `${x}$1\$\&`)
	f.Add("-1234.5", "FM$9,990.09MI")
	f.Fuzz(func(t *testing.T, text, pattern string) {
		if !utf8.ValidString(text) || !utf8.ValidString(pattern) {
			return
		}
		s, p := Const(types.StringValue(text)), Const(types.StringValue(pattern))
		groups := Const(types.StringValue(`(?<x>\w)(b)?`))
		number, _ := strconv.ParseFloat(text, 64)
		for _, call := range []struct {
			name string
			args []*plan.Expr
		}{
			{"extractjsonfield", []*plan.Expr{s, p}},
			{"json_concat", []*plan.Expr{s, p}},
			{"format", []*plan.Expr{p, s, s}},
			{"regexp_replace", []*plan.Expr{s, groups, p}},
			{"regexp_replace", []*plan.Expr{s, groups, p, Const(types.StringValue("g"))}},
			{"to_char", []*plan.Expr{Const(types.Value{Type: types.Of(types.Double), Float: number}), p}},
		} {
			e, err := Bind(call.name, call.args)
			var v types.Value
			if err == nil {
				v, err = Evaluate(e)
			}
			if err != nil && sqlerr.From(err).Code == sqlerr.InternalError || !utf8.ValidString(v.Str) {
				t.Fatalf("%s: got %q, %v", call.name, v.Str, err)
			}
		}
	})
}
