package protobuf

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/chronos-sql/chronos/connectors/format"
	ft "github.com/chronos-sql/chronos/connectors/format/internal/formattest"
	"github.com/chronos-sql/chronos/sql/types"
)

// fill sets the fields of one of the library's messages in order. A value is Go's, or a types.Value.
func fill(m protoreflect.Message, values ...any) protoreflect.Value {
	for i, value := range values {
		f := m.Descriptor().Fields().Get(i)
		switch v, ok := value.(types.Value); {
		case !ok:
			m.Set(f, protoreflect.ValueOf(value))
		case v.Null:
		case !f.IsList():
			m.Set(f, native(f.Message(), v))
		default:
			for _, member := range v.Members {
				if v.Type.Kind == types.Map {
					m.Mutable(f).List().Append(fill(dynamicpb.NewMessage(f.Message()), member.Key, member.Value))
				} else {
					m.Mutable(f).List().Append(native(f.Message(), member.Value))
				}
			}
		}
	}
	return protoreflect.ValueOf(m)
}

// native returns a value as the library holds it: in a message, if there is one.
func native(of message, v types.Value) protoreflect.Value {
	if of == nil {
		return protoreflect.ValueOf(map[types.Kind]any{
			types.Bool: v.Int != 0, types.Int: int32(v.Int), types.BigInt: v.Int, types.Double: v.Float,
			types.String: v.Str, types.Bytes: []byte(v.Str),
		}[v.Type.Kind])
	}
	m, at := dynamicpb.NewMessage(of), time.UnixMicro(v.Int).UTC()
	switch v.Type.Kind {
	case types.Timestamp:
		return fill(m, at.Unix(), int32(at.Nanosecond()))
	case types.Time:
		return fill(m, int32(at.Hour()), int32(at.Minute()), int32(at.Second()), int32(at.Nanosecond()))
	case types.Date:
		at = time.Unix(v.Int*86400, 0).UTC()
		return fill(m, int32(at.Year()), int32(at.Month()), int32(at.Day()))
	case types.Decimal:
		n := v.Decimal.Big()
		size := n.BitLen()/8 + 1
		if n.Sign() < 0 {
			size = new(big.Int).Not(n).BitLen()/8 + 1
			n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
		}
		return fill(m, n.FillBytes(make([]byte, size)), uint32(v.Type.Precision), int32(v.Type.Scale))
	case types.Struct:
		var fields []any
		for _, member := range v.Members {
			fields = append(fields, member.Value)
		}
		return fill(m, fields...)
	}
	return fill(m, v)
}

func marshal(m protoreflect.Message) []byte {
	return ft.Must(proto.MarshalOptions{Deterministic: true}.Marshal(m.Interface()))
}

func TestGeneratedSchemasAgreeWithTheLibrary(t *testing.T) {
	r := ft.Random{Rand: rand.New(rand.NewPCG(1, 2))}
	for i := range 150 {
		columns := r.Columns(3)
		o := format.SchemaOptions{
			Nullable: []format.Nullable{format.NullAsZero, format.NullAsOptional, format.NullAsWrapper}[i%3],
			FullName: []string{"", "io.confluent.google.Event"}[i%2],
		}
		s := ft.Must(Plain(columns, o))
		e := ft.Must(s.NewEncoder(columns, false))
		for range 5 {
			row, whole := r.Row(columns)
			want := marshal(native(s.(plain).message, whole).Message())
			if got := ft.Must(e.Append(nil, row, 0)); !bytes.Equal(got, want) {
				t.Fatalf("%s of %s:\n got %x\nwant %x", whole, whole.Type, got, want)
			}
			r.ExpectRead(t, s, columns, row, want)
		}
	}
}

func TestGenerate(t *testing.T) {
	columns := ft.Columns("id BIGINT, tags MAP<VARCHAR,DATE>, at STRUCT<price DECIMAL<4,2>>")
	text := ft.Must(Generate(columns, format.SchemaOptions{}))
	ft.Expect(t, "schema", text, `syntax = "proto3";

import "confluent/meta.proto";
import "confluent/type/decimal.proto";
import "google/type/date.proto";

message ConnectDefault1 {
  int64 id = 1;
  repeated ConnectDefault2Entry tags = 2;
  ConnectDefault3 at = 3;

  message ConnectDefault2Entry {
    string key = 1;
    google.type.Date value = 2;
  }
  message ConnectDefault3 {
    confluent.type.Decimal price = 1 [(confluent.field_meta) = { params: [{ key: "precision", value: "4" }, { key: "scale", value: "2" }] }];
  }
}
`)
	serialized := ft.Must(proto.Marshal(protodesc.ToFileDescriptorProto(ft.Must(compile(text, nil)))))
	for _, form := range []string{text, base64.StdEncoding.EncodeToString(serialized)} {
		ft.Expect(t, "type", ft.Must(ft.Must(Parse(form, nil, "")).Type()).String(), types.StructOf(columns).String())
	}
}

func TestNulls(t *testing.T) {
	columns := ft.Columns("n INT, s VARCHAR, zero INT, a ARRAY<INT>, m ARRAY<INT>, at DATE")
	for nullable, want := range map[format.Nullable]string{
		format.NullAsZero:     `{"n":0,"s":"","zero":0,"a":[],"m":[0],"at":null}`,
		format.NullAsOptional: `{"n":null,"s":null,"zero":0,"a":[],"m":[0],"at":null}`,
		format.NullAsWrapper:  `{"n":null,"s":null,"zero":0,"a":[],"m":[0],"at":null}`,
	} {
		s := ft.Must(Plain(columns, format.SchemaOptions{Nullable: nullable}))
		ft.Expect(t, string(nullable), ft.Decode(s, columns, false, ft.Must(ft.Encode(s, columns, false, `{"zero":0,"m":[0]}`))), want)
	}
}

const (
	three = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/type/date.proto";
		import "confluent/type/decimal.proto"; import "google/protobuf/wrappers.proto";
		enum Suit { SPADES = 0; HEARTS = 1; } message Point { int32 x = 1; int32 y = 2; } `
	two = `syntax = "proto2"; `
)

func messageOf(head, fields string) message {
	return ft.Must(compile(head+"message M {"+fields+"}", nil)).Messages().ByName("M")
}

// recordOf joins the records of texts that are separated by "|".
func recordOf(m message, texts string) (record []byte) {
	for text := range strings.SplitSeq(texts, "|") {
		parsed := dynamicpb.NewMessage(m)
		record = append(record, marshal(ft.Must(parsed, prototext.Unmarshal([]byte(text), parsed)))...)
	}
	return record
}

var readCases = []struct {
	head, fields, text, columns, want string
	// inferred is true if the columns are the schema's own, and give the same bytes back.
	inferred bool
}{
	{three, "sint32 a = 1; sint64 b = 2; sfixed32 c = 3; sfixed64 d = 4; int32 e = 5000;", "a:-1 b:-2 c:-3 d:-4 e:-5",
		"a INT, b BIGINT, c INT, d BIGINT, e INT", `{"a":-1,"b":-2,"c":-3,"d":-4,"e":-5}`, true},
	{three, "uint32 a = 1; fixed32 b = 2; uint64 c = 3; float d = 4;", "a:4294967295 b:4294967295 c:9223372036854775807 d:1.5",
		"a BIGINT, b BIGINT, c BIGINT, d DOUBLE", `{"a":4294967295,"b":4294967295,"c":9223372036854775807,"d":1.5}`, true},
	{three, "Suit a = 1; Suit b = 2; Suit c = 3;", "b:HEARTS c:7", "a VARCHAR, b VARCHAR, c VARCHAR", `{"a":"SPADES","b":"HEARTS","c":"7"}`, true},
	{three, "map<int32, Point> m = 1;", "m{key:2 value{x:1}} m{key:0 value{}}", "m MAP<INT,STRUCT<x INT, y INT>>",
		`{"m":{"0":{"x":0,"y":0},"2":{"x":1,"y":0}}}`, true},
	{three, "repeated float a = 1; repeated Suit b = 2 [packed=false];", "a:[1,0] b:[HEARTS,SPADES]", "a ARRAY<DOUBLE>, b ARRAY<VARCHAR>",
		`{"a":[1.0,0.0],"b":["HEARTS","SPADES"]}`, true},
	{three, "oneof o { int32 a = 1; string b = 2; }", "a:0", "o_0 STRUCT<a INT, b VARCHAR>", `{"o_0":{"a":0,"b":null}}`, true},
	{three, "oneof o { int32 a = 1; string b = 2; }", "", "o_0 STRUCT<a INT, b VARCHAR>", `{"o_0":null}`, true},
	{three, "google.protobuf.UInt32Value a = 1; optional bool b = 2;", "a{}", "a BIGINT, b BOOLEAN", `{"a":0,"b":null}`, true},
	{two, "required int32 a = 1; repeated int32 b = 2; optional group G = 3 { optional string s = 1; }", `a:0 b:[1,2] G{s:"x"}`,
		"a INT, b ARRAY<INT>, g STRUCT<s VARCHAR>", `{"a":0,"b":[1,2],"g":{"s":"x"}}`, true},

	{two, `optional sint32 a = 1 [default=-3]; optional string b = 2 [default="x"]; optional int32 c = 3;`, "",
		"a INT, b VARCHAR, c INT, d INT", `{"a":-3,"b":"x","c":null,"d":null}`, false},
	{three, "int32 a = 1; repeated int32 b = 2; Point p = 3;", "a:1 b:1 p{x:1} | a:2 b:[2,3] p{y:2}", "A INT, b ARRAY<BIGINT>, p VARCHAR",
		`{"A":2,"b":[1,2,3],"p":"{\"x\":1,\"y\":2}"}`, false},
	{three, "oneof o { int32 a = 1; string b = 2; }", `a:1 | b:"x"`, "a INT", `{"a":null}`, false},
	{three, "uint64 a = 1; Suit b = 2; int32 c = 3;", "a:18446744073709551615 b:HEARTS c:2", "a VARCHAR, b INT, c DOUBLE",
		`{"a":"18446744073709551615","b":1,"c":2.0}`, false},
	{three, "int32 n = 1; M next = 2;", "next{n:2 next{n:3}}", "next STRUCT<n INT>", `{"next":{"n":2}}`, false},
	{three, "google.protobuf.Timestamp a = 1;", "a{seconds:1 nanos:2000000}", "a BIGINT", `{"a":1002}`, false},
	{three, "confluent.type.Decimal a = 1;", `a{value:"\xff" scale:-2}`, "a DECIMAL<5,1>", `{"a":-100.0}`, false},

	{three, "google.type.Date a = 1;", "a{year:2026 month:2 day:30}", "a DATE", `error: field "a": it is out of range`, false},
	{three, "uint64 a = 1;", "a:9223372036854775808", "a BIGINT", `error: 9223372036854775808 is out of range`, false},
	{three, "fixed64 a = 1;", "a:18446744073709551615", "a INT", `error: is out of range`, false},
	{three, "int64 a = 1;", "a:3000000000", "a INT", `error: field "a": it is out of range`, false},
	{three, "Point p = 1;", "p{}", "p STRUCT<x BOOLEAN>", `error: field "p": field "x": cannot read INTEGER as BOOLEAN`, false},
	{three, "M next = 1;", "next{}", "next VARCHAR", `error: field "next": M contains itself`, false},
	{two, "optional string a = 1;", `a:"\xff"`, "a VARCHAR", `error: field "a": it is not valid UTF-8`, false},
}

func TestTypes(t *testing.T) {
	for _, c := range readCases {
		m, columns := messageOf(c.head, c.fields), ft.Columns(c.columns)
		s, record := plain{m}, recordOf(m, c.text)
		ft.Expect(t, c.fields, ft.Decode(s, columns, false, record), c.want)
		ft.Expect(t, "skipping "+c.fields, ft.Decode(s, nil, false, record), "{}")
		if c.inferred {
			ft.Expect(t, "type of "+c.fields, ft.Must(s.Type()).String(), types.StructOf(columns).String())
			ft.Expect(t, "writing "+c.fields, fmt.Sprintf("%d", ft.Must(ft.Encode(s, columns, false, c.want))), fmt.Sprintf("%d", record))
		}
	}
}

func TestWhatCannotBeWritten(t *testing.T) {
	for _, c := range []struct{ head, fields, columns, row, want string }{
		{three, "uint32 a = 1;", "a INT", `{"a":-1}`, `field "a": it is out of range`},
		{three, "uint64 a = 1;", "a BIGINT", `{"a":-1}`, `field "a": it is out of range`},
		{three, "repeated int32 a = 1;", "a ARRAY<INT>", `{"a":[1,null]}`, `cannot be NULL`},
		{three, "Suit a = 1;", "a VARCHAR", `{"a":"CUPS"}`, `"CUPS" is not a value of enum Suit`},
		{three, "int32 a = 1;", "b INT", `{}`, `no field for "b"`},
		{three, "Point a = 1;", "a INT", `{}`, `cannot write INTEGER as Point`},
		{three, "repeated Point a = 1;", "a ARRAY<STRUCT<x INT>>", `{"a":[null]}`, `cannot be NULL`},
		{three, "oneof o { int32 a = 1; int32 b = 2; }", "a INT, b INT", `{"a":1,"b":2}`, `only one of its fields`},
		{two, "required int32 a = 1;", "a INT", `{}`, `does not allow NULL`},
		{two, "required int32 a = 1;", "", `{}`, `it has no column`},
	} {
		_, err := ft.Encode(plain{messageOf(c.head, c.fields)}, ft.Columns(c.columns), false, c.row)
		ft.Expect(t, c.fields, fmt.Sprint("error: ", err), "error: "+c.want)
	}
}

func TestIndexesAndReferences(t *testing.T) {
	const text = `syntax = "proto3"; package p; import "id.proto";
		message A { int32 n = 1; } message B { map<string, Id> ids = 1; message C { int32 n = 2; } int32 n = 3; }`
	references := []format.Reference{{Name: "id.proto", Text: `syntax = "proto3"; message Id { string s = 1; }`}}
	first, columns := ft.Must(Parse(text, references, "")), ft.Columns("n INT")
	for name, want := range map[string]string{"": "[0 8 7]", "B": "[2 2 24 7]", "p.B.C": "[4 2 0 16 7]"} {
		record := ft.Must(ft.Encode(ft.Must(Parse(text, references, name)), columns, false, `{"n":7}`))
		ft.Expect(t, name, fmt.Sprintf("%d", record), want)
		ft.Expect(t, name, ft.Decode(first, columns, false, record), `{"n":7}`)
	}
	ft.Expect(t, "long form", ft.Decode(first, ft.Columns("k STRUCT<n INT>"), true, []byte{2, 0, 8, 7}), `{"k":{"n":7}}`)
	ft.Expect(t, "bare", ft.Decode(first, columns, true, nil), "error: only messages")
	for record, want := range map[string]string{
		"": "names no message", "\x02\x04": "names no message", "\xfe\xff\xff\xff\x0f\x00": "names no message",
		"\x00\x08": "malformed", "\x00\x00\x00": "malformed", "\x00\x12\xff\xff\xff\xff\x0f": "malformed", "\x00\x14": "malformed",
		"\x00" + strings.Repeat("\x13", 1e5): "malformed", "\x00\x0a\x00": `field "n": it was written with another type`,
	} {
		ft.Expect(t, fmt.Sprintf("%.8q", record), ft.Decode(first, columns, false, []byte(record)), "error: "+want)
	}
	_, err := Parse(text, references, "D")
	ft.Expect(t, "no such message", fmt.Sprint("error: ", err), `error: no message "D"`)
	_, err = Parse(text, nil, "")
	ft.Expect(t, "no such import", fmt.Sprint("error: ", err), "error: id.proto")
}

// FuzzDecode checks that a record gives the same row as what the library makes of it.
func FuzzDecode(f *testing.F) {
	var messages []message
	for i, c := range readCases {
		messages = append(messages, messageOf(c.head, c.fields))
		f.Add(uint8(i), recordOf(messages[i], c.text))
	}
	f.Fuzz(func(t *testing.T, pick uint8, record []byte) {
		i := int(pick) % len(messages)
		s, columns, original := plain{messages[i]}, ft.Columns(readCases[i].columns), slices.Clone(record)
		got, m := ft.Decode(s, columns, false, record), dynamicpb.NewMessage(messages[i])
		if !bytes.Equal(record, original) {
			t.Fatal("the record was written to")
		}
		// The library fills in the missing value of a map's entry, which here is NULL.
		if strings.HasPrefix(got, "error: ") || strings.Contains(readCases[i].fields, "map<") || proto.Unmarshal(record, m) != nil {
			return
		}
		if want := ft.Decode(s, columns, false, marshal(m)); got != want || !utf8.ValidString(got) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
