package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// readRows returns each row of the input, and last any error.
func readRows(input string, o TextOptions, columns []types.Column) (rows []string) {
	for b, err := range ReadText(strings.NewReader(input), o, columns) {
		if err != nil {
			return append(rows, "error: "+err.Error())
		}
		for _, row := range b.Sel {
			rows = append(rows, show(b.Cols, row))
		}
	}
	return rows
}

var textCases = []struct {
	csv         bool
	input, want string
}{
	{false, "1\ta\r\n\\N\t\n3\t\\\\N", "1|a;NULL|;3|\\N"},
	{false, "1\t\\t\\\t\\101\\x41\\x\\q\\\nb\n", "1|\t\tAAxq\nb"},
	{false, "1\ta\n\\.\nignored", "1|a"},
	{false, "1\ta\\\nb\nx\tc\n", `error: line 3, column "n": invalid input`},
	{false, "1\n", `error: line 1, column "s": missing data`},
	{false, "1\ta\t\n", "error: extra data"},
	{false, "1\t\\xff\n", "error: UTF8"},
	{true, "1,\n,\"\"\n\"3\",\"a,\"\"b\"\"\r\nc\"\r\n", "1|NULL;NULL|;3|a,\"b\"\r\nc"},
	{true, "1,a\"b,\"c\\n\n", "1|ab,c\\n"},
	{true, "1,a\n2,\"b\n3,c\n", "error: line 2: unterminated"},
	{true, "", ""},
}

func textOptions(csv bool) TextOptions {
	if csv {
		return DefaultCSV()
	}
	return DefaultText()
}

func TestReadText(t *testing.T) {
	columns := []types.Column{column("n", types.Int), column("s", types.String)}
	for _, c := range textCases {
		if got := strings.Join(readRows(c.input, textOptions(c.csv), columns), ";"); !matches(got, c.want) {
			t.Errorf("%q = %q, want %q", c.input, got, c.want)
		}
	}
	long := strings.Repeat("x", textBatchBytes)
	if got := readRows(strings.Repeat("1,\""+long+"\"\n", 3), DefaultCSV(), columns); !slices.Equal(got, slices.Repeat([]string{"1|" + long}, 3)) {
		t.Errorf("long lines = %.50q", got)
	}
	if got := readRows("1,\""+strings.Repeat(long+"\n", 17), DefaultCSV(), columns); !matches(got[0], "error: longer than 16 MiB") {
		t.Errorf("an overlong row = %.50q", got)
	}
	if got := readRows(strings.Repeat("1,a\n", 2*batch.DefaultRows+1), DefaultCSV(), columns); len(got) != 2*batch.DefaultRows+1 {
		t.Errorf("read %d rows", len(got))
	}
}

func TestTextForms(t *testing.T) {
	columns := slices.Repeat([]types.Column{column("a,b", types.String)}, 4)
	row := parseRow(t, columns, "NULL", "", "x\t\"y\"\n", `\N`)
	for csv, want := range map[bool]string{false: "a,b\t\\N\t\tx\\t\"y\"\\n\t\\\\N", true: "\"a,b\"\t,\"\",\"x\t\"\"y\"\"\n\",\\N"} {
		o := textOptions(csv)
		if got := fmt.Sprintf("%s\t%s", AppendTextHeader(nil, o, columns[:1]), encoded(t, NewTextEncoder(o), row)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.SliceOfN(rapid.SampledFrom(everyType()), 1, 12).Draw(t, "columns")
		o := textOptions(rapid.Bool().Draw(t, "csv"))
		o.Delimiter, o.Header = rapid.SampledFrom([]byte("\t,| ")).Draw(t, "delimiter"), true
		first, second, e := drawRow(t, columns), drawRow(t, columns), NewTextEncoder(o)
		input := fmt.Sprintf("%s\n%s\n%s\n", AppendTextHeader(nil, o, columns), encoded(t, e, first), encoded(t, e, second))
		if got := readRows(input, o, columns); !slices.Equal(got, []string{show(first, 0), show(second, 0)}) {
			t.Fatalf("%q reads as %q", input, got)
		}
	})
}

// FuzzReadText checks that whatever is read can be written, and read again the same.
func FuzzReadText(f *testing.F) {
	for _, c := range textCases {
		f.Add(c.input, c.csv)
	}
	f.Fuzz(func(t *testing.T, input string, csv bool) {
		columns, o := []types.Column{column("a", types.String), column("b", types.String)}, textOptions(csv)
		var written []byte
		for b, err := range ReadText(strings.NewReader(input), o, columns) {
			if err != nil {
				return
			}
			for _, row := range b.Sel {
				if written, err = NewTextEncoder(o).Append(written, b.Cols, row); err != nil {
					t.Fatal(err)
				}
				written = append(written, '\n')
			}
		}
		if got, want := readRows(string(written), o, columns), readRows(input, o, columns); !slices.Equal(got, want) {
			t.Fatalf("read %q, wrote %q and read %q", want, written, got)
		}
	})
}

func BenchmarkReadText(b *testing.B) {
	columns := []types.Column{column("ts", types.Timestamp), column("s", types.String), column("n", types.BigInt), column("x", types.Double)}
	input := strings.Repeat("2026-01-01 00:00:00.693,tenant-139,979114,69.91\n", 100_000)
	b.SetBytes(int64(len(input)))
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range ReadText(strings.NewReader(input), DefaultCSV(), columns) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
