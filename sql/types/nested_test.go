package types

import (
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// tree is a value held plainly, as a reference for its encoding. A map's members alternate keys and values.
type tree struct {
	Value
	members []tree
}

func randomType(dice *rand.Rand, depth int) Type {
	if depth == 0 {
		if kind := Bool + Kind(dice.IntN(int(Interval))); kind != Decimal {
			return Of(kind)
		}
		return DecimalOf(20, 2)
	}
	switch inner := randomType(dice, depth-1); dice.IntN(3) {
	case 0:
		return ArrayOf(inner)
	case 1:
		return MapOf(randomType(dice, 0), inner)
	default:
		return StructOf([]Column{{"a", randomType(dice, dice.IntN(depth))}, {`"A"`, inner}, {"A", Of(String)}})
	}
}

func randomTree(dice *rand.Rand, t Type, nullable bool) tree {
	v := tree{Value: Value{Type: t, Null: nullable && dice.IntN(6) == 0}}
	switch {
	case v.Null:
	case t.Kind == Array:
		for range dice.IntN(3) {
			v.members = append(v.members, randomTree(dice, t.Elem(), true))
		}
	case t.Kind == Map:
		keys := []tree{randomTree(dice, t.Key(), false), randomTree(dice, t.Key(), false)}[:dice.IntN(3)]
		slices.SortFunc(keys, compareTrees)
		for _, key := range slices.CompactFunc(keys, func(a, b tree) bool { return compareTrees(a, b) == 0 }) {
			v.members = append(v.members, key, randomTree(dice, t.Elem(), true))
		}
	case t.Kind == Struct:
		for _, field := range t.Fields() {
			v.members = append(v.members, randomTree(dice, field.Type, true))
		}
	case t.Kind == Bool || t.Kind == Time:
		v.Int = dice.Int64N(2)
	case t.Layout() == Ints:
		v.Int = dice.Int64N(5) - 2
	case t.Kind == Double:
		v.Float = []float64{0, -1.5, 1e300, math.Inf(-1), math.Inf(1)}[dice.IntN(5)]
	case t.Kind == Decimal:
		v.Decimal = Int128From(dice.Int64N(5) - 2)
	default:
		pieces := []string{"\x00", "\x01", "\x05", "a", "é", `"`, `\`, ",", " ", "{", ")", "NULL"}
		for range dice.IntN(3) {
			v.Str += pieces[dice.IntN(len(pieces))]
		}
	}
	if t.Nested() {
		var encoded []byte
		for _, m := range v.members {
			encoded = AppendElement(encoded, m.Value)
		}
		v.Str = string(encoded)
	}
	return v
}

func compareTrees(a, b tree) int {
	switch {
	case a.Null && b.Null:
		return 0
	case a.Null:
		return 1
	case b.Null:
		return -1
	case a.Type.Nested():
		return slices.CompareFunc(a.members, b.members, compareTrees)
	}
	return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(a.Float, b.Float), a.Decimal.Cmp(b.Decimal), cmp.Compare(a.Str, b.Str))
}

func TestNestedValuesSortAndRoundTrip(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		typ := randomType(dice, 1+dice.IntN(6))
		a, b := randomTree(dice, typ, false), randomTree(dice, typ, false)
		if got, want := strings.Compare(a.Str, b.Str), compareTrees(a, b); got != want {
			t.Fatalf("%s and %s compare as %d, want %d", a.Value, b.Value, got, want)
		}
		elements := slices.Collect(Elements(a.Str))
		if !slices.EqualFunc(elements, a.members, func(e Element, m tree) bool { return e.Value(m.Type) == m.Value }) {
			t.Fatalf("the elements of %s are %q", a.Value, elements)
		}
		for _, text := range []string{a.String(), string(AppendJSON(nil, a.Value, ISOTimes))} {
			if got, err := Parse(typ, text); err != nil || got != a.Value {
				t.Fatalf("%s as %s: got %s, %v", text, typ, got, err)
			}
		}
		var stored Value
		data, _ := json.Marshal(a.Value)
		if err := json.Unmarshal(data, &stored); err != nil || stored != a.Value {
			t.Fatalf("%s was stored as %s: %v", a.Value, data, err)
		}
	}
}

var (
	texts = ArrayOf(Of(String))
	pair  = StructOf([]Column{{"n", Of(Int)}, {"s", Of(String)}})
	// The arrays and structs that parse are written as PostgreSQL 15 writes them.
	nestedTexts = []struct {
		t          Type
		text, want string
	}{
		{texts, ` { a b , "" ,null, "NULL", \"x\\ , "{ " } `, `{"a b","",NULL,"NULL","\"x\\","{ "}`},
		{texts, `["a", 1, null]`, `{a,1,NULL}`},
		{texts, `{a,}`, "22P02"},
		{texts, `{"a}`, "22P02"},
		{texts, `{a}b`, "22P02"},
		{texts, `{{a}}`, "22P02"},
		{texts, `{"a": 1`, "22P02"},
		{ArrayOf(Of(Int)), `{2147483648}`, "22003"},
		{ArrayOf(ArrayOf(Of(Int))), `{{1, 2}, {3, 4}}`, `{{1,2},{3,4}}`},
		{pair, `(,"")`, `(,"")`},
		{pair, `( 1,"a ""b\\")`, `(1,"a ""b\\")`},
		{pair, `(1)`, "22P02"},
		{pair, `(1,a,b)`, "22P02"},
		{pair, `{"S": "x"}`, `(,x)`},
		{pair, `{"t": 1}`, "22P02"},
		{ArrayOf(pair), `[{"n": 1, "s": "a b"}]`, `{"(1,\"a b\")"}`},
		{MapOf(Of(Int), texts), `{"10": [], "9": null, "10": ["a"]}`, `{"9":null,"10":["a"]}`},
		{MapOf(Of(Int), texts), `[]`, "22P02"},
	}
)

func TestNestedText(t *testing.T) {
	for _, c := range nestedTexts {
		var got string
		if v, err := Parse(c.t, c.text); err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = v.String()
		}
		if got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.text, c.t, got, c.want)
		}
	}
}

func TestStoredNestedForms(t *testing.T) {
	typ := MapOf(Of(String), ArrayOf(Of(Int)))
	v, err := Parse(typ, `{"\u0000": [1, null]}`)
	if want := "\x03\x01\x01\x00" + "\x04" + "\x01\x80\x00\x00\x00\x00\x00\x00\x01" + "\x05" + "\x00"; err != nil || v.Str != want {
		t.Errorf("got %q, %v", v.Str, err)
	}
	data, _ := json.Marshal(ArrayOf(DecimalOf(3, 1)))
	if want := `{"Kind":12,"Fields":[{"Name":"","Type":{"Kind":5,"Precision":3,"Scale":1}}]}`; string(data) != want {
		t.Errorf("got %s", data)
	}
}

func TestLimitsOfTypes(t *testing.T) {
	deep, wide := Of(Int), Of(Int)
	for range MaxDepth {
		deep, wide = ArrayOf(deep), StructOf([]Column{{"a", wide}, {"b", wide}})
	}
	if err := deep.Check(); err != nil {
		t.Error(err)
	}
	for i, typ := range []Type{ArrayOf(deep), wide, MapOf(texts, texts), StructOf([]Column{{"a", texts}, {"a", pair}})} {
		if typ.Check() == nil {
			t.Errorf("type %d was allowed", i)
		}
	}
}

func FuzzNestedText(f *testing.F) {
	for i, c := range nestedTexts {
		f.Add(uint8(i), c.text)
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		v, err := Parse(nestedTexts[int(i)%len(nestedTexts)].t, text)
		if err != nil {
			return
		}
		if again, err := Parse(v.Type, v.String()); err != nil || again != v {
			t.Fatalf("%s came back as %s, %v", v, again, err)
		}
	})
}
