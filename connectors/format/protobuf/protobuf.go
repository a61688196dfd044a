// Package protobuf reads and writes Protocol Buffers, of proto2, proto3 and
// editions. A message type and a list of columns compile to a table by field
// number, with which a decoder finds those columns and skips the rest.
//
// Types map as in ksqlDB:
//
//	bool, string, bytes                       BOOLEAN, VARCHAR, BYTES
//	int32, sint32, sfixed32                   INTEGER
//	other integers                            BIGINT; from 2^63 up they are an error
//	float, double                             DOUBLE
//	enum                                      VARCHAR; a number that has no name is its digits
//	google.protobuf.Timestamp                 TIMESTAMP
//	google.type.Date, google.type.TimeOfDay   DATE, TIME
//	confluent.type.Decimal                    DECIMAL, by its field_meta, or else DECIMAL(38,9)
//	google.protobuf.Int32Value and its like   the type within
//	repeated, message                         ARRAY, STRUCT
//	map, repeated …Entry of key and value     MAP
//	oneof                                     STRUCT, named as the oneof with _0, _1…
//
// A column of another type is converted (see bind.Convert). So an enum can be
// read as its number, and a uint64 whole as DECIMAL or VARCHAR. The fields of a
// oneof can also be columns themselves.
//
// An absent field is NULL if Protobuf can tell that it is absent, and otherwise
// zero or empty. A NULL is written by leaving its field out. In an array, it is an error.
//
// A schema is safe for concurrent use. A decoder or encoder belongs to one goroutine.
package protobuf

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"io/fs"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

type (
	message = protoreflect.MessageDescriptor
	field   = protoreflect.FieldDescriptor
)

// builtIn returns a file that a registry lets a schema import with no reference, beyond Google's standard ones.
func builtIn(path string) string {
	const google = `syntax = "proto3"; package google.type; `
	switch path {
	case metaFile:
		return `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
			message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
			extend google.protobuf.FileOptions { Meta file_meta = 1088; }
			extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
			extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
			extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
			extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`
	case decimalFile:
		return `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`
	case dateFile:
		return google + `message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`
	case timeFile:
		return google + `message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`
	case "google/type/money.proto":
		return google + `message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`
	case "google/type/latlng.proto":
		return google + `message LatLng { double latitude = 1; double longitude = 2; }`
	case "google/type/decimal.proto":
		return google + `message Decimal { string value = 1; }`
	case "google/type/interval.proto":
		return google + `import "google/protobuf/timestamp.proto";
			message Interval { google.protobuf.Timestamp start_time = 1; google.protobuf.Timestamp end_time = 2; }`
	case "google/type/dayofweek.proto":
		return google + `enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0;
			MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3; THURSDAY = 4; FRIDAY = 5; SATURDAY = 6; SUNDAY = 7; }`
	}
	return ""
}

// source presents a schema to the compiler. A registry holds it as text or, from some clients, as a descriptor in base64.
func source(path, text string) protocompile.SearchResult {
	var file descriptorpb.FileDescriptorProto
	if raw, err := base64.StdEncoding.DecodeString(text); err != nil || proto.Unmarshal(raw, &file) != nil {
		return protocompile.SearchResult{Source: strings.NewReader(text)}
	}
	file.Name = &path
	return protocompile.SearchResult{Proto: &file}
}

func compile(text string, references []format.Reference) (protoreflect.FileDescriptor, error) {
	const root = "<schema>"
	texts := map[string]string{}
	for _, r := range references {
		texts[r.Name] = r.Text
	}
	texts[root] = text
	find := func(path string) (protocompile.SearchResult, error) {
		if text := builtIn(path); text != "" {
			return source(path, text), nil
		}
		if text, ok := texts[path]; ok {
			return source(path, text), nil
		}
		return protocompile.SearchResult{}, &fs.PathError{Op: "import", Path: path, Err: fs.ErrNotExist}
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(find))}
	files, err := compiler.Compile(context.Background(), root)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "invalid Protobuf schema: %s", err)
	}
	return files[0], nil
}

// Parse reads a schema from a registry. Its records start with an index that says
// which of the file's messages they are. The message that is named, or else the
// first, is the one that gives the schema's type and that encoders write.
func Parse(text string, references []format.Reference, name string) (format.Schema, error) {
	file, err := compile(text, references)
	if err != nil {
		return nil, err
	}
	s := indexed{messages: map[string]message{}}
	var names []string
	walk(file.Messages(), nil, func(m message, path []int) {
		index := binary.AppendVarint(nil, int64(len(path)))
		for _, i := range path {
			index = binary.AppendVarint(index, int64(i))
		}
		if s.messages[string(index)] = m; len(names) == 0 {
			index = []byte{0} // The first message has this short form too.
			s.messages[string(index)] = m
		}
		full := string(m.FullName())
		if s.message == nil && (name == "" || name == full || string(file.Package())+"."+name == full) {
			s.message, s.index = m, index
		}
		names = append(names, full)
	})
	switch {
	case len(names) == 0:
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "the Protobuf schema has no message")
	case s.message == nil:
		return nil, sqlerr.New(sqlerr.UndefinedObject, "the Protobuf schema has no message %q", name).
			WithHint("Its messages are: %s.", strings.Join(names, ", "))
	}
	return s, nil
}

// walk visits messages with their positions in the file's text, where the entries of maps do not appear.
func walk(messages protoreflect.MessageDescriptors, within []int, visit func(message, []int)) {
	position := 0
	for i := range messages.Len() {
		if m := messages.Get(i); !m.IsMapEntry() {
			path := append(slices.Clip(within), position)
			visit(m, path)
			walk(m.Messages(), path, visit)
			position++
		}
	}
}

// Plain returns the schema of records that have no registry and no index: the
// one that Generate gives, whose fields are numbered in the order of the columns.
func Plain(columns []types.Column, o format.SchemaOptions) (format.Schema, error) {
	text, err := Generate(columns, o)
	if err != nil {
		return nil, err
	}
	file, err := compile(text, nil)
	if err != nil {
		return nil, err
	}
	return plain{file.Messages().Get(0)}, nil
}

// plain is the schema of one message.
type plain struct{ message message }

func (s plain) Type() (types.Type, error) { return inferrer{}.structOf(s.message) }

// checkUnwrapped lets a whole message be one STRUCT column. Protobuf has no bare values.
func checkUnwrapped(columns []types.Column, least int) error {
	if len(columns) == 1 && columns[0].Type.Kind != types.Struct {
		return errBare()
	}
	return bind.CheckUnwrapped(columns, least)
}

func errBare() error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "Protobuf holds only messages, not bare values").
		WithHint("Remove WRAP_SINGLE_VALUE=false.")
}

// indexed is the schema of any message of a file, after its index.
type indexed struct {
	plain
	index    []byte
	messages map[string]message
}

func (s indexed) NewEncoder(columns []types.Column, unwrapped bool) (format.Encoder, error) {
	e, err := s.plain.NewEncoder(columns, unwrapped)
	return indexedEncoder{s.index, e}, err
}

type indexedEncoder struct {
	index []byte
	rest  format.Encoder
}

func (e indexedEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	return e.rest.Append(append(dst, e.index...), from, row)
}

func (s indexed) NewDecoder(columns []types.Column, unwrapped bool) (format.Decoder, error) {
	usual, err := s.plain.NewDecoder(columns, unwrapped)
	return &indexedDecoder{
		messages: s.messages, columns: columns, unwrapped: unwrapped,
		decoders: map[message]format.Decoder{s.message: usual}, index: string(s.index), usual: usual,
	}, err
}

type indexedDecoder struct {
	messages  map[string]message
	columns   []types.Column
	unwrapped bool
	decoders  map[message]format.Decoder
	// index and usual are those of the schema's own message.
	index string
	usual format.Decoder
}

var errIndex = sqlerr.New(sqlerr.InvalidBinary, "invalid Protobuf: the record's index names no message of its schema")

func (d *indexedDecoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	if strings.HasPrefix(batch.View(record), d.index) {
		return d.usual.Decode(record[len(d.index):], into, row)
	}
	count, end := binary.Varint(record)
	for size := end; count > 0 && size > 0; count-- {
		_, size = binary.Varint(record[end:])
		end += max(size, 0)
	}
	m := d.messages[string(record[:max(end, 0)])]
	if m == nil {
		return errIndex
	}
	if d.decoders[m] == nil {
		decoder, err := plain{m}.NewDecoder(d.columns, d.unwrapped)
		if err != nil {
			return err
		}
		d.decoders[m] = decoder
	}
	return d.decoders[m].Decode(record[end:], into, row)
}
