package render

import (
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

var columns = []types.Column{{Name: "name", Type: types.Of(types.String)}, {Name: "n", Type: types.Of(types.BigInt)}}

// rowsOf returns a row for each name, numbered from first.
func rowsOf(first int64, names ...string) *batch.Batch {
	b := batch.New(batch.TypesOf(columns))
	for i, name := range names {
		b.AppendValues(types.StringValue(name), types.IntValue(types.BigInt, first+int64(i)))
	}
	return b
}

func expect(t *testing.T, got []byte, lines ...string) {
	t.Helper()
	if want := strings.Join(lines, "\n") + "\n"; string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestWhole(t *testing.T) {
	first := rowsOf(8, "a", "not selected at all", "日本語です")
	first.Sel = []int32{0, 2}
	second := rowsOf(99, "e\u0301", "")
	second.AppendValues(types.StringValue("null"), types.NullOf(columns[1].Type))
	expect(t, Whole(nil, columns, []*batch.Batch{first, second}),
		"    name    |  n",
		"------------+-----",
		" a          |   8",
		" 日本語です |  10",
		" e\u0301          |  99",
		"            | 100",
		" null       |",
		"(5 rows)")
	expect(t, Whole(nil, columns, nil), " name | n", "------+---", "(0 rows)")
}

func TestUnsafeTextIsEscaped(t *testing.T) {
	hostile := []types.Column{{Name: "a\nb", Type: columns[0].Type}, columns[1]}
	expect(t, Whole(nil, hostile, []*batch.Batch{rowsOf(1, "\x1b[2J\r\t\u009b\u202e\xff")}),
		`           a\nb           | n`,
		`--------------------------+---`,
		` \x1B[2J\r\t\u009B\u202E`+"\uFFFD | 1",
		"(1 row)")
}

func TestStreamingColumnsGrowWithinALimit(t *testing.T) {
	table, huge := NewTable(columns), strings.Repeat("x", 1000)
	out := table.Header(nil)
	for i, name := range []string{"a", "a longer name", "b", huge, "c"} {
		out = table.Append(out, rowsOf(int64(i), name))
	}
	expect(t, out,
		"    name    |   n",
		"------------+--------",
		" a          |      0",
		" a longer name |      1",
		" b             |      2",
		" "+huge+" |      3",
		" c"+strings.Repeat(" ", maxStreamingWidth)+"|      4")
}

func TestAppendDoesNotAllocate(t *testing.T) {
	table, b := NewTable(columns), rowsOf(1, "a", "日本")
	out := table.Append(nil, b)
	if n := testing.AllocsPerRun(10, func() { out = table.Append(out[:0], b) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
