//go:build unix

package format

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/sql/types"
)

var trials = flag.Uint64("trials", 100, "how many streams of alike records to make up, of about 450 each")

const mostRecords = 300

// fence copies each record to the end of a page, after which is one that cannot be read.
type fence []byte

func newFence(t *testing.T) fence {
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 2*page*mostRecords, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	for at := page; err == nil && at < len(memory); at += 2 * page {
		err = unix.Mprotect(memory[at:at+page], unix.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	return memory
}

func (f fence) records(count int, next func() string) (records [][]byte) {
	page := os.Getpagesize()
	for end := page; len(records) < count; end += 2 * page {
		text := next()
		records = append(records, append(f[end-min(len(text), page) : end : end][:0], text...))
	}
	return records
}

// forger makes up records, in which about one choice in rarity is odd.
type forger struct {
	*rand.Rand
	rarity int
}

func newForger(seed uint64) forger {
	r := rand.New(rand.NewPCG(seed, 1))
	return forger{r, pick(r, 10, 100, 500, 5000)}
}

func pick[T any](r interface{ IntN(int) int }, choices ...T) T { return choices[r.IntN(len(choices))] }

func (f forger) odd() bool { return f.IntN(f.rarity) == 0 }

func (f forger) options() textform.Options {
	return textform.Options{
		DateOrder: pick(f, "", "DMY"), DecimalSeparator: pick[byte](f, 0, 0, '.', ','),
		EpochUnit: pick(f, "", "", textform.Seconds, textform.Milliseconds, textform.Spreadsheet),
	}
}

// columns returns some with distinct names, of types that nest up to a depth.
func (f forger) columns(depth int) (columns []types.Column) {
	for _, name := range shuffled(f.Rand, []string{"a", "id", "Mixed", "é", strings.Repeat("long", 5+f.IntN(14)), "ts"})[f.IntN(6):] {
		columns = append(columns, types.Column{Name: name, Type: f.anyType(depth)})
	}
	return columns
}

func (f forger) anyType(depth int) types.Type {
	switch choice := f.IntN(8); {
	case depth == 0 || choice > 2:
		return column("", pick(f, types.Int, types.BigInt, types.Double, types.String, types.Timestamp, types.Bool+types.Kind(f.IntN(10)))).Type
	case choice == 0:
		return types.ArrayOf(f.anyType(depth - 1))
	case choice == 1:
		return types.MapOf(types.Of(pick(f, types.String, types.Int, types.Timestamp)), f.anyType(depth-1))
	}
	return types.StructOf(f.columns(depth - 1))
}

var oddValues = strings.Split(`|-|.|-0|-0.0|00|01|+1|1.|.5|-.5|1.0|1.000|1,234|12,5|1e3|1E+2|1e-2|1e|1e999|5e-324|0x1f|1_0|NaN|Infinity| 1|1 |`+
	`2147483647|2147483648|-2147483648|-2147483649|9223372036854775807|9223372036854775808|-9223372036854775808|18446744073709551617|`+
	`9007199254740993|0.30000000000000004|12345678.12345678901|123456789012345678901234567890123.5|0999999999999|1767225600|20260102|`+
	`null|NULL|nul|true|false|falsy|\N|N/A|[]|{}|[1,[{"a":2}]]|03/04/2026|2026-02-29 00:00:00|2024-02-29T23:59:60Z|2026-01-02 24:00:00|`+
	`0000-01-01 00:00:00|0001-01-01 00:00:00+01:00|9999-12-31 23:59:59.999999-00:01|2026-01-02 03:04:05.|2026-01-02 03:04:05.1234567|`+
	`\"|\\|a\nb|\u00e9|\u0031|\ud83d\ude00|\ud83d|\ude00\u0041|\u12|\x|""|a"b|é東😀|`+"\xff|\xc3|\xed\xa0\x80|\x00|\t|\x7f", "|")

// scalar returns the text of a value, and whether JSON would have it in quotes.
func (f forger) scalar(kind types.Kind) (text string, quoted bool) {
	if f.odd() {
		return pick(f, oddValues...), f.IntN(2) == 0
	}
	whole := strconv.FormatInt(int64(f.Uint64())>>f.IntN(64), 10)
	moment := time.UnixMicro(1767225600e6 + f.Int64N(2*types.Day)).In(pick(f, time.UTC, time.FixedZone("", -12600)))
	switch kind {
	case types.Bool:
		return pick(f, "true", "false"), false
	case types.BigInt:
		return whole, false
	case types.Double:
		return whole[:min(len(whole), 2+f.IntN(9))] + "." + strconv.FormatUint(f.Uint64()>>f.IntN(64), 10), false
	case types.String, types.Bytes:
		return strings.Repeat("text", f.IntN(1+f.IntN(20))), true
	case types.Date:
		return moment.Format(time.DateOnly), true
	case types.Time:
		return moment.Format(time.TimeOnly), true
	case types.Timestamp:
		if f.IntN(3) == 0 {
			return strconv.FormatInt(moment.UnixMilli(), 10), false
		}
		return moment.Format(pick(f, time.RFC3339Nano, time.DateTime, "2006-01-02T15:04:05.000Z")), true
	}
	return whole[:min(len(whole), 8)], false
}

func (f forger) space() string {
	if f.odd() {
		return pick(f, " ", "\t", "\r\n", strings.Repeat(" ", f.IntN(70)))
	}
	return ""
}

func (f forger) jsonValue(t types.Type) string {
	var members []string
	switch {
	case f.IntN(20) == 0:
		return "null"
	case !t.Nested() || f.odd():
		text, quoted := f.scalar(t.Kind)
		if quoted != f.odd() {
			return `"` + text + `"`
		}
		return text
	case t.Kind == types.Array:
		for range f.IntN(4) {
			members = append(members, f.space()+f.jsonValue(t.Elem()))
		}
		return "[" + strings.Join(members, ",") + f.space() + "]"
	case t.Kind == types.Map:
		for range f.IntN(4) {
			key, _ := f.scalar(t.Key().Kind)
			members = append(members, `"`+key+`":`+f.jsonValue(t.Elem()))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	return f.jsonObject(t.Fields())
}

// jsonObject may leave out a field, repeat one, spell a name in another way or change their order.
func (f forger) jsonObject(fields []types.Column) string {
	var members []string
	for _, c := range fields {
		count := 1
		if f.odd() {
			count = f.IntN(4)
		}
		for range count {
			name := c.Name
			if count > 1 || f.odd() {
				name = pick(f, name, strings.ToUpper(name), strings.ToLower(name), name+"x", strings.ReplaceAll(name, "i", `\u0069`))
			}
			members = append(members, f.space()+`"`+name+`"`+f.space()+":"+f.space()+f.jsonValue(c.Type)+f.space())
		}
	}
	if f.odd() {
		members = shuffled(f.Rand, members)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (f forger) cells(columns []types.Column) string {
	var cells []string
	for _, c := range columns {
		text, _ := f.scalar(c.Type.Kind)
		cells = append(cells, pick(f, text, text, text, text, "", `"`+text+`"`))
	}
	return strings.Join(cells, ",")
}

func (f forger) damaged(record string) string {
	if at := f.IntN(len(record) + 1); f.odd() {
		c := string(pick(f, []byte(bytesThatMatter)...) &^ 0x80)
		return pick(f, "", record[:at], record[:at]+c+record[at:], record[:at]+pick(f, c, "")+record[min(at+1, len(record)):])
	}
	return record
}

// checkWithLibrary holds what was made of a record to encoding/json: whether it is valid, and its strings and numbers.
func checkWithLibrary(t *testing.T, columns []types.Column, record []byte, got string) {
	var fields map[string]json.RawMessage
	valid := json.Unmarshal(record, &fields) == nil && fields != nil
	if refused := strings.HasPrefix(got, "error: "); refused || !valid {
		if valid != strings.HasPrefix(got, "error: field") {
			t.Fatalf("%q gives %s, but valid is %t", record, got, valid)
		}
		return
	}
	for i, cell := range strings.Split(got, "|") {
		raw, want := fields[columns[i].Name], types.Value{Type: columns[i].Type}
		into := map[types.Kind]any{types.String: &want.Str, types.Int: &want.Int, types.BigInt: &want.Int, types.Double: &want.Float}[want.Type.Kind]
		if string(raw) != "null" && utf8.Valid(raw) && json.Unmarshal(raw, into) == nil && cell != want.String() {
			t.Fatalf("%q gives %s for %s, not %s", record, cell, columns[i].Name, want)
		}
	}
}

func TestGroupsOfAlikeJSONRecords(t *testing.T) { eachPacking(func() { checkAlikeJSONRecords(t) }) }

func checkAlikeJSONRecords(t *testing.T) {
	fence := newFence(t)
	for seed := range *trials {
		f := newForger(seed)
		fields := f.columns(pick(f, 0, 0, 2))
		columns := append(slices.Clone(fields[f.IntN(2):]), column("absent", types.Int))
		d, reference := newObjectDecoder(columns), newObjectDecoder(columns)
		if o := f.options(); f.IntN(2) == 0 {
			d.values.spelling, reference.values.spelling = new(spellingOf(&o)), new(spellingOf(&o))
		}
		for range 3 {
			records := fence.records(f.IntN(mostRecords), func() string { return f.damaged(f.jsonObject(fields)) })
			for i, got := range outcomes(d, columns, records...) {
				if want := outcome(reference.parse, columns, records[i]); got != want {
					t.Fatalf("seed %d: %q gives\n%s, not\n%s", seed, records[i], got, want)
				}
				checkWithLibrary(t, columns, records[i], got)
			}
		}
	}
}

func TestGroupsOfAlikeDelimitedRecords(t *testing.T) {
	fence := newFence(t)
	for seed := range *trials {
		f := newForger(seed)
		all, o := f.columns(0), f.options()
		read := f.Perm(len(all))[f.IntN(2):]
		var columns []types.Column
		for _, at := range read {
			columns = append(columns, all[at])
		}
		o.CSV, o.Delimiter, o.Header, o.Null = f.IntN(4) > 0, ',', textform.NoHeader, pick(f, "", `\N`, "-0", "text")
		o.Escape, o.ForceNull, o.ForceNotNull = pick[byte](f, 0, '\\'), []string{pick(f, all...).Name}, []string{pick(f, all...).Name}
		shape, err := Examine(nil, true, all, o, Reading{Read: read, Copy: !o.CSV || f.IntN(2) == 0})
		if err != nil {
			t.Fatal(err)
		}
		d := pick(f, shape.NewDecoder(), shape.NewDecoder(), NewDelimitedDecoder(',', all, f.IntN(2), read))
		for range 3 {
			checkTogether(t, d, d.Decode, columns, fence.records(f.IntN(mostRecords), func() string { return f.damaged(f.cells(all)) })...)
		}
	}
}

func TestGroupsOfAlikeRecordsWithAnEpochUnit(t *testing.T) {
	fence := newFence(t)
	for seed := range *trials / 2 {
		f := newForger(seed)
		columns := append(f.columns(0), column("at", types.Timestamp))
		asText := TimestampsAs(types.String, columns)
		inner, next := NewJSONDecoder(asText, false), f.jsonObject
		if f.IntN(2) == 0 {
			read := slices.Sorted(slices.Values(f.Perm(len(columns))))
			inner, next = NewDelimitedDecoder(',', asText, 0, read), f.cells
		}
		d := NewEpochDecoder(pick(f, textform.Seconds, textform.Microseconds, textform.Nanoseconds), columns, inner)
		if PrefersAll(d) != canStep {
			t.Fatalf("seed %d: it does not take groups", seed)
		}
		checkTogether(t, d, d.Decode, columns, fence.records(f.IntN(mostRecords), func() string { return f.damaged(next(columns)) })...)
	}
}

// A record that does not fit must be declined wherever it ends, even at the place that stands for not fitting.
func TestCellsAtTheEndOfAGroupsRoom(t *testing.T) {
	columns := []types.Column{column("a", types.String), column("b", types.String)}
	d := NewDelimitedDecoder(',', columns, 0, []int{0, 1})
	for size := groupRoom - 16; size < groupRoom+4; size++ {
		for _, last := range []string{`x`, `x,y`, `"x"""`} {
			record := fmt.Appendf(nil, "%s,%s", strings.Repeat("a", size-len(last)-1), last)
			checkTogether(t, d, d.Decode, columns, record)
			checkTogether(t, d, d.Decode, columns, []byte("a,b"), record, nil)
		}
	}
}
