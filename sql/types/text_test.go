package types

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// textCases maps input to what it prints as, or to its SQLSTATE.
var textCases = map[Type]map[string]string{
	Of(Bool):   {"TRUE\t": "t", "off": "f", "o": "22P02", "": "22P02"},
	Of(Int):    {"+7\t": "7", "2147483648": "22003", "1.0": "22P02"},
	Of(BigInt): {"-9223372036854775808": "-9223372036854775808", "1_0": "22P02"},
	Of(Double): {
		"1e21": "1e+21", "1e15": "1e+15", "123456789012345": "123456789012345", ".0001": "0.0001", "0.00001": "1e-05",
		"-0": "-0", "nan": "NaN", "-inf": "-Infinity", "1e999": "22003", "1_0": "22P02",
	},
	DecimalOf(4, 2): {
		"1.005": "1.01", "-1.005": "-1.01", "-0.001": "0.00", ".5": "0.50", "5.": "5.00", "00012e-1": "1.20", "5e-3": "0.01",
		"0e99": "0.00", "1e-99999": "0.00", "99.995": "22003", "1e99999": "22003", ".": "22P02", "1e": "22P02", "NaN": "22P02",
	},
	Of(Decimal): {"1.50e1": "15.0", "1e3": "1000", "1e38": "22003"},
	Of(String):  {"é\t": "é\t", "\xff": "22021"},
	Of(Bytes):   {`\xDE ad`: `\xdead`, `a\\\001`: `\x615c01`, `\x1`: "22P02", `\01`: "22P02", `\400`: "22P02"},
	Of(Date): {
		"2024-02-29": "2024-02-29", "2026/1/2": "2026-01-02", "2026-01-02 +05": "2026-01-02", "2026-01-02 23:00-05": "2026-01-02",
		"1900-02-29": "22008", "0000-01-01": "22008", "2026-01/02": "22007",
	},
	Of(Time): {"1:02": "01:02:00", "10:00:00.120+02": "10:00:00.12", "24:00": "24:00:00", "24:01": "22008", "10": "22007"},
	Of(Timestamp): {
		"2026-01-01 00:00:01.234":        "2026-01-01 00:00:01.234+00",
		"2026-01-01T02:00:00+02":         "2026-01-01 00:00:00+00",
		"2026-01-01t02:30 +0230":         "2026-01-01 00:00:00+00",
		"2026-01-01 00:00:00-02:30":      "2026-01-01 02:30:00+00",
		" 2026/01/02 03:04:05 UTC ":      "2026-01-02 03:04:05+00",
		"2026-01-01T00:00:00.9999996z":   "2026-01-01 00:00:01+00",
		"2026-01-01T00:00:00.000002500Z": "2026-01-01 00:00:00.000002+00",
		"2016-12-31 23:59:60":            "2017-01-01 00:00:00+00",
		"0001-01-01":                     "0001-01-01 00:00:00+00",
		"1767225600001":                  "2026-01-01 00:00:00.001+00",
		"-1":                             "1969-12-31 23:59:59.999+00",
		"1767225600000000":               "22008",
		"99999999999999999999":           "22008",
		"2026-02-30 00:00:00":            "22008",
		"2026-01-01 25:00:00":            "22008",
		"0001-01-01 00:00:00+01":         "22008",
		"9999-12-31 23:59:59.9999999":    "22008",
		"2026-01-01 00:00:00 CET":        "22007",
		"2026-01-01T":                    "22007",
		"03/04/2026":                     "22007",
		"-":                              "22007",
		"":                               "22007",
	},
	Of(Interval): {
		"1 day 2 hours": "1 day 02:00:00", "00:01:00": "00:01:00", "5": "00:00:05", "1.5 MINUTES": "00:01:30", "1h30m": "01:30:00",
		"2 days ago": "-2 days", "-1 day -00:00:00.5": "-1 days -00:00:00.5", "250 ms": "00:00:00.25",
		"1 month": "0A000", "2 years": "0A000", "999999999999 days": "22008", "day": "22007", "1 day 2": "22007", "": "22007",
	},
}

func TestParseAndPrint(t *testing.T) {
	for typ, cases := range textCases {
		for text, want := range cases {
			v, err := Parse(typ, text)
			got := v.String()
			if err != nil {
				got = string(sqlerr.From(err).Code)
			}
			if got != want {
				t.Errorf("%s %q: got %s, want %s", typ, text, got, want)
			}
		}
	}
}

func TestYearLastIsCalledAmbiguous(t *testing.T) {
	if _, err := ParseTimestamp("03/04/2026 10:00"); err == nil || !strings.Contains(err.Error(), "ambiguous") {
		t.Errorf("got %v", err)
	}
}

func TestTimestampsAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		want := MinTimestamp + Day + random.Int64N(MaxTimestamp-MinTimestamp-2*Day)
		zone := time.FixedZone("", random.IntN(2)*(random.IntN(97)-48)*900)
		text := time.UnixMicro(want).In(zone).Format(time.RFC3339Nano)
		if got, err := ParseTimestamp(text); got != want || err != nil {
			t.Fatalf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
}

// The quick reader must accept nothing that the general one would not, whichever byte is wrong.
func TestCommonTimestampsAgreeWithTheGeneralForm(t *testing.T) {
	var common CommonTimestamps
	for _, good := range []string{"2024-02-29 23:59:59.25Z", "2024-02-29T19:00:00", "1999-12-31T00:09:08.123456-03:30", "2026-01-01 00:00:00+01:00"} {
		for at := range len(good) {
			for c := range 256 {
				for _, text := range []string{good[:at] + string([]byte{byte(c)}) + good[at+1:], good[:at] + string([]byte{byte(c)})} {
					got, ok := common.Parse(text)
					days, micros, err := parseMoment(Timestamp, text)
					if ok && (err != nil || got != days*Day+micros) || !ok && text == good {
						t.Errorf("%q: got %d, %t; the general form gives %d, %v", text, got, ok, days*Day+micros, err)
					}
				}
			}
		}
	}
}

func TestJSONLosesNothing(t *testing.T) {
	for _, want := range []Value{
		NullOf(DecimalOf(5, 2)), IntValue(BigInt, math.MinInt64+1), StringValue("é"),
		{Type: Of(Double), Float: math.NaN()}, {Type: Of(Double), Float: math.Copysign(0, -1)},
		{Type: Of(Bytes), Str: "\x00\xff"}, {Type: DecimalOf(38, 1), Decimal: powersOfTen[37].Neg()},
	} {
		var got Value
		data, err := json.Marshal(want)
		if err == nil {
			err = json.Unmarshal(data, &got)
		}
		if err != nil || got.Type != want.Type || got.String() != want.String() {
			t.Errorf("%s came back as %s, %v", want, got, err)
		}
	}
}

// Whatever is read prints as text that reads back the same.
func FuzzParse(f *testing.F) {
	for typ, cases := range textCases {
		for text := range cases {
			f.Add(uint8(typ.Kind), text)
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		v, err := Parse(Of(Kind(kind)%(Interval+1)), text)
		if err != nil {
			if sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatalf("%q: %v has no SQLSTATE", text, err)
			}
			return
		}
		if again, err := Parse(v.Type, v.String()); err != nil || again.String() != v.String() || again.Int != v.Int {
			t.Fatalf("%s %q printed as %s, which read as %s, %v", v.Type, text, v, again, err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, text := range []string{"2026-01-01 00:00:01.234", "2026-01-01T00:00:01.234567891+02:00", "1767225601234"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				_, _ = ParseTimestamp(text)
			}
		})
	}
	b.Run("1234.56", func(b *testing.B) {
		for b.Loop() {
			_, _ = ParseDecimal("1234.56", DecimalOf(10, 2))
		}
	})
}
