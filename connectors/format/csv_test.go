package format

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/sql/types"
)

// shapeOf returns the shape of a CSV file.
func shapeOf(t testing.TB, text string, columns []types.Column) *Shape {
	shape, err := Examine([]byte(text), true, columns, textform.Options{CSV: true}, Reading{Read: []int{0, 1, 2}[:len(columns)]})
	if err != nil {
		t.Fatal(err)
	}
	return shape
}

func TestCSVDecoder(t *testing.T) {
	columns := []types.Column{column("n", types.Int), column("s", types.String), column("absent", types.Int)}
	d := shapeOf(t, `"S",n,N`, columns).NewDecoder()
	for record, want := range map[string]string{
		`a,1,2`:          "1|a|NULL",
		`,,`:             "NULL|NULL|NULL",
		`"","",x`:        "NULL||NULL",
		`"a,""b""","3",`: `3|a,"b"|NULL`,
		`5" disk,1,`:     `1|5" disk|NULL`,
		`a,x,`:           `error: field "n": cannot read x as INTEGER`,
		`a,1`:            "error: 2 cells and the header has 3",
		`"a"b,1,`:        "error: more follows",
		`"a,1,`:          "error: not closed",
	} {
		if got := outcome(d.Decode, columns, []byte(record)); !matches(got, want) {
			t.Errorf("%s = %s, want %s", record, got, want)
		}
	}
}

// FuzzCSV checks that a record which encoding/csv accepts ends at the same place and has the same cells.
func FuzzCSV(f *testing.F) {
	for _, c := range textCases {
		f.Add(c.input)
	}
	f.Add("\"a\n\"\"\",\"\n\"\nb,c")
	f.Fuzz(func(t *testing.T, text string) {
		text += "\n"
		columns := []types.Column{column("a", types.String), column("b", types.String)}
		// Any text may be refused, and none may crash.
		_, _ = Examine([]byte(text), true, columns, textform.Options{CSV: true}, Reading{Read: []int{0, 1}})
		shape := shapeOf(t, "a,b", columns)
		end, into := shape.dialect.recordEnd([]byte(text)), oneRow(columns)
		failure := shape.NewDecoder().Decode([]byte(text[:max(end, 0)]), into, 0)

		// encoding/csv drops blank lines, and carriage returns even within quotes.
		reference := csv.NewReader(strings.NewReader(text))
		want, err := reference.Read()
		if err != nil || len(want) != 2 || text[0] == '\n' || strings.Contains(text, "\r") || !utf8.ValidString(text) {
			return
		}
		if failure != nil || int64(end+1) != reference.InputOffset() || into[0].Get(0).Str != want[0] || into[1].Get(0).Str != want[1] {
			t.Fatalf("got %q up to %d, %v; want %q up to %d", show(into, 0), end+1, failure, want, reference.InputOffset())
		}
	})
}

// FuzzCellGroups holds records that are decoded together to the same ones alone, in each dialect.
func FuzzCellGroups(f *testing.F) {
	const whole = `-12,"a b",3.5,x,2026-01-02 03:04:05.6,é`
	for at := range len(whole) {
		for _, c := range []string{"", `"`, `""`, ",", `\`, "\x00", "\n", " ", "-", ".", "9", "\xff"} {
			f.Add([]byte(whole[:at]+c+whole[at:]), []byte(whole[:at]+c+whole[at+1:]))
		}
	}
	f.Add([]byte(`,,,,,`), []byte(`"","","","","",""`))
	f.Add([]byte(`\N,\N,"3,5",\N,1767225600693,-12`), []byte(`"1","-12",1,"a,b","1767225600",`+strings.Repeat("long", 30)))
	columns := []types.Column{
		column("n", types.Int), column("s", types.String), column("f", types.Double),
		column("skipped", types.String), column("ts", types.Timestamp), column("last", types.String),
	}
	read, wanted := []int{0, 1, 2, 4, 5}, slices.Delete(slices.Clone(columns), 3, 4)
	decoders := []Decoder{NewDelimitedDecoder(',', columns, 1, read), NewDelimitedDecoder('-', columns, 5, read)}
	for i, o := range []textform.Options{
		{CSV: true}, {CSV: true, ForceNull: []string{"s"}, ForceNotNull: []string{"last"}}, {CSV: true, Escape: '\\', Null: "-12"},
		{CSV: true, Trim: true}, {CSV: true, DecimalSeparator: ',', EpochUnit: textform.Seconds}, {Null: `\N`},
	} {
		o.Delimiter, o.Header = ',', textform.NoHeader
		shape, err := Examine([]byte(whole), true, columns, o, Reading{Read: read, Copy: i%2 == 1})
		if err != nil {
			f.Fatal(err)
		}
		decoders = append(decoders, shape.NewDecoder())
	}
	f.Fuzz(func(t *testing.T, one, other []byte) {
		for _, d := range decoders {
			checkTogether(t, d, d.Decode, wanted, one, other, []byte(whole), one)
		}
	})
}
