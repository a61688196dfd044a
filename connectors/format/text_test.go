package format

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func ignore(*sqlerr.Error) {}

func textEncoderOf(t rapid.TB, o textform.Options, columns []types.Column) (Encoder, []byte) {
	e, header, err := NewTextEncoder(o, columns)
	if err != nil {
		t.Fatal(err)
	}
	return e, header
}

// readRows returns each row of the input, and last any error.
func readRows(input string, o textform.Options, columns []types.Column) (rows []string) {
	for b, err := range ReadText(strings.NewReader(input), o, columns, ignore) {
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
	{true, "\xef\xbb\xbf1;a\r\n\r\n2;b\r\n", "1|a;2|b"},
	{true, "\xff\xfe1\x00,\x00\xe9\x00\n\x00", "1|é"},
	{true, "1,a\r2,b\r", "1|a;2|b"},
	{true, "sep=|\nS|N\na,b|1\n", "1|a,b"},
	{true, "1,a\n,\n", "1|a;NULL|NULL"},
}

func textOptions(csv bool) textform.Options {
	if csv {
		return textform.Options{CSV: true}
	}
	return textform.Text()
}

func TestReadText(t *testing.T) {
	columns := []types.Column{column("n", types.Int), column("s", types.String)}
	for _, c := range textCases {
		if got := strings.Join(readRows(c.input, textOptions(c.csv), columns), ";"); !matches(got, c.want) {
			t.Errorf("%q = %q, want %q", c.input, got, c.want)
		}
	}
	long := strings.Repeat("x", 1<<20)
	if got := readRows(strings.Repeat("1,\""+long+"\"\n", 3), textform.Options{CSV: true}, columns); !slices.Equal(got, slices.Repeat([]string{"1|" + long}, 3)) {
		t.Errorf("long lines = %.50q", got)
	}
	if got := readRows("1,\""+strings.Repeat(long+"\n", 17), textform.Options{CSV: true}, columns); !matches(got[0], "error: longer than 16 MiB") {
		t.Errorf("an overlong row = %.50q", got)
	}
	if got := readRows(strings.Repeat("1,a\n", 2*batch.DefaultRows+1), textform.Options{CSV: true}, columns); len(got) != 2*batch.DefaultRows+1 {
		t.Errorf("read %d rows", len(got))
	}
}

func TestTextForms(t *testing.T) {
	columns := slices.Repeat([]types.Column{column("a,b", types.String)}, 4)
	row := parseRow(t, columns, "NULL", "", "x\t\"y\"\n", `\N`)
	for csv, want := range map[bool]string{false: "a,b\t\\N\t\tx\\t\"y\"\\n\t\\\\N", true: "\"a,b\"\t,\"\",\"x\t\"\"y\"\"\n\",\\N"} {
		o := textOptions(csv)
		o.Header = textform.HasHeader
		e, _ := textEncoderOf(t, o, columns)
		_, header := textEncoderOf(t, o, columns[:1])
		if got := fmt.Sprintf("%s\t%s", header[:len(header)-1], encoded(t, e, row)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.SliceOfN(rapid.SampledFrom(everyType()), 1, 12).Draw(t, "columns")
		o := textOptions(rapid.Bool().Draw(t, "csv"))
		o.Delimiter, o.Header = rapid.SampledFrom([]byte("\t,| ")).Draw(t, "delimiter"), textform.HasHeader
		o.Quote, o.Escape = rapid.SampledFrom([]byte("\"'")).Draw(t, "quote"), rapid.SampledFrom([]byte("\x00\\")).Draw(t, "escape")
		o.KeepEmptyRows = true
		e, header := textEncoderOf(t, o, columns)
		first, second := drawRow(t, columns), drawRow(t, columns)
		input := fmt.Sprintf("%s%s\n%s\n", header, encoded(t, e, first), encoded(t, e, second))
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
		e, _ := textEncoderOf(t, o, columns)
		for b, err := range ReadText(strings.NewReader(input), o, columns, ignore) {
			if err != nil {
				return
			}
			for _, row := range b.Sel {
				if written, err = e.Append(written, b.Cols, row); err != nil {
					t.Fatal(err)
				}
				written = append(written, '\n')
			}
		}
		// A row above keeps the first from being taken for a byte order mark.
		if got, want := readRows("a"+string(dialectOf(&o).delimiter)+"b\n"+string(written), o, columns)[1:], readRows(input, o, columns); !slices.Equal(got, want) {
			t.Fatalf("read %q, wrote %q and read %q", want, written, got)
		}
	})
}

// FuzzJSONText checks that an array gives the rows of its objects as lines.
func FuzzJSONText(f *testing.F) {
	f.Add(`{"a":"}\"{","b":{"c":[1,{}]}}`)
	f.Fuzz(func(t *testing.T, object string) {
		columns, o := []types.Column{column("a", types.String), column("b", types.String)}, textform.Options{JSON: true}
		got := readRows("[\n"+object+",\n"+object+"]", o, columns)
		if !strings.HasPrefix(object, "{") || strings.ContainsAny(object, "\r\n") || !json.Valid([]byte(object)) {
			return
		}
		if want := readRows(object+"\n"+object, o, columns); len(want) == 2 && !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkReadText(b *testing.B) {
	columns := []types.Column{column("ts", types.Timestamp), column("s", types.String), column("n", types.BigInt), column("x", types.Double)}
	input := strings.Repeat("2026-01-01 00:00:00.693,tenant-139,979114,69.91\n", 100_000)
	b.SetBytes(int64(len(input)))
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range ReadText(strings.NewReader(input), textform.Options{CSV: true}, columns, ignore) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
