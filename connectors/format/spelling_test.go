package format

import (
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// spellingCases lists, for a type and options, the spellings of a value or of an error, between bars.
var spellingCases = []struct {
	kind            types.Kind
	options         textform.Options
	want, spellings string
}{
	{types.Date, textform.Options{}, "2026-03-14", "2026-03-14|2026/3/14|2026.03.14|20260314|14/03/2026|3/14/2026|14.03.2026|14-Mar-26|14MAR2026|" +
		"Mar. 14, 2026|March 14th, 2026|Saturday, 14th of March 2026|2026-Mar-14|2026年3月14日| 3/14/2026 0:00 "},
	{types.Date, textform.Options{}, "error: DATE_ORDER", "03/04/2026|3.4.2026|14/03/26"},
	{types.Date, textform.Options{DateOrder: "DMY"}, "2026-04-03", "03/04/2026|3.4.26|2026-04-03|April 3 2026"},
	{types.Date, textform.Options{DateOrder: "MDY"}, "error: no such date", "14/03/2026|2/30/2026"},
	{types.Date, textform.Options{}, "error: EPOCH_UNIT", "46095|46095.5"},
	{types.Date, textform.Options{}, "error: invalid input", "tomorrow|14 Mar|1/2/3/4|14 Mar 202"},
	{types.Timestamp, textform.Options{}, "2026-03-14 13:05:00+00", "3/14/2026 1:05 PM|14.03.2026 13:05|20260314T130500Z|20260314130500|1773493500000|" +
		"Sat Mar 14 13:05:00 2026|Sat Mar 14 13:05:00 UTC 2026|14/Mar/2026:14:05:00 +0100|March 14, 2026 at 1:05 p.m.|" +
		"Sat Mar 14 2026 14:05:00 GMT+0100 (Central European Time)|2026-03-14 14:05:00 +0100 CET|2026-03-14 01:05:00 pm"},
	{types.Timestamp, textform.Options{}, "error: EPOCH_UNIT", "1773493500|1773493500.25|1773493500000000|46095.5"},
	{types.Timestamp, textform.Options{}, "error: invalid input", "2026-03-14 13:05:00 EST|2026-03-14 13:05 PM|"},
	{types.Timestamp, textform.Options{}, "1970-01-01 00:00:10+00", "10000"},
	{types.Timestamp, textform.Options{EpochUnit: textform.Seconds}, "2026-03-14 13:05:00.25+00", "1773493500.25"},
	{types.Timestamp, textform.Options{EpochUnit: textform.Nanoseconds}, "2026-03-14 13:05:00.25+00", "1773493500250000001"},
	{types.Timestamp, textform.Options{EpochUnit: textform.Spreadsheet}, "2026-03-14 12:00:00+00", "46095.5"},
	{types.Time, textform.Options{}, "00:30:00", "12:30 AM|0:30|00:30:00"},
	{types.Double, textform.Options{}, "-1234.5", "-1234.5|-1,234.50|−1 234.5|-1'234.5|-1.2345E+3"},
	{types.Double, textform.Options{}, "error: DECIMAL_SEPARATOR", "1,234|12,5|1.234,5|1\u00a0234,5|1.234.567"},
	{types.Double, textform.Options{}, "error: invalid input", "1,23,4|$5|5%|(5)|1 2"},
	{types.Double, textform.Options{DecimalSeparator: ','}, "1234.5", "1234,5|1.234,50|1 234,5|1,2345e3"},
	{types.Double, textform.Options{DecimalSeparator: ','}, "error: DECIMAL_SEPARATOR", "12.5"},
	{types.BigInt, textform.Options{}, "1234567", "1234567|1,234,567|12,34,567|1234567.0| +1234567 "},
	{types.BigInt, textform.Options{}, "error: ambiguous", "1,234|1.000"},
	{types.BigInt, textform.Options{DecimalSeparator: '.'}, "1234", "1,234"},
	{types.Bool, textform.Options{}, "t", "TRUE|Yes|y|1|1.0|WAHR| on "},
}

func respell(kind types.Kind, o textform.Options, text string) (string, error) {
	v, s := batch.NewVector(types.Of(kind)), spellingOf(&o)
	v.Reset(1)
	if err := s.set(v, 0, text); err != nil {
		return "error: " + err.Error(), err
	}
	return v.Get(0).String(), nil
}

func TestSpellings(t *testing.T) {
	for _, c := range spellingCases {
		for text := range strings.SplitSeq(c.spellings, "|") {
			if got, _ := respell(c.kind, c.options, text); !matches(got, c.want) {
				t.Errorf("%q = %s, want %s", text, got, c.want)
			}
		}
	}
}

// FuzzSpellings checks that no text which PostgreSQL's rules read is given another meaning.
func FuzzSpellings(f *testing.F) {
	for _, c := range spellingCases {
		for text := range strings.SplitSeq(c.spellings, "|") {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []types.Kind{types.Bool, types.BigInt, types.Double, types.Date, types.Time, types.Timestamp} {
			_, _ = respell(kind, textform.Options{DateOrder: "YMD", DecimalSeparator: ',', EpochUnit: textform.Spreadsheet}, text) // It must not crash.
			got, err := respell(kind, textform.Options{}, text)
			if err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatalf("%v has no SQLSTATE", err)
			}
			compact := kind == types.Timestamp && len(strings.TrimSpace(text)) == len("yyyymmddhhmmss")
			if want, strictErr := types.Parse(types.Of(kind), text); err == nil && strictErr == nil && !compact && got != want.String() {
				t.Fatalf("%q = %s, want %s", text, got, want)
			}
		}
	})
}
