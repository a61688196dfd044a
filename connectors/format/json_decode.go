package format

import (
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// objectDecoder reads JSON objects. The stencil takes groups of records that are laid out alike, the index
// other groups, and the scanner single records. What they are not sure of goes to jx, which decides what is valid and words the errors.
//
// A column takes the last field of exactly its name, else the last of its name
// ignoring case, else NULL. jx refuses values nested over 10,000 levels deep.
type objectDecoder struct {
	columns []types.Column
	names   nameIndex
	values  valueReader
	scanner scanner

	stencil stencil
	// fields is made when a group is first indexed.
	fields *fieldTable

	parser jx.Decoder
	found  []match
	// taken is the scanner's serial at the last TakeSeen.
	taken uint64
}

// match is the field that a column takes.
type match struct {
	raw   []byte
	exact bool
}

func newObjectDecoder(columns []types.Column) *objectDecoder {
	d := &objectDecoder{columns: columns, names: newNameIndex(columns), found: make([]match, len(columns))}
	d.scanner.init(columns, &d.names, &d.values)
	return d
}

func (d *objectDecoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	if d.scanner.scan(record, into, row) {
		return nil
	}
	return d.parse(record, into, row)
}

// parse decodes any record, over whatever the scanner left in the row.
func (d *objectDecoder) parse(record []byte, into []*batch.Vector, row int32) error {
	clear(d.found)
	d.parser.ResetBytes(record)
	if d.parser.Next() != jx.Object {
		return sqlerr.New(sqlerr.InvalidText, "record is not a JSON object: %s", clip(batch.View(record)))
	}
	if err := d.parser.ObjBytes(d.field); err != nil {
		return syntaxError(err).WithHint("A record is one whole object. JSON has no NaN, Infinity, comments, single quotes or trailing commas.")
	}
	if err := expectEnd(&d.parser); err != nil {
		return err
	}
	for i, v := range into {
		v.Nulls.Remove(row)
		if raw := d.found[i].raw; raw == nil {
			v.Nulls.Add(row)
		} else if err := d.values.set(v, row, raw); err != nil {
			return fieldError(d.columns[i].Name, raw, v.Type, err)
		}
	}
	return nil
}

func (d *objectDecoder) TakeSeen(seen []bool) {
	for i := range seen {
		seen[i] = seen[i] || d.scanner.filled[i] > d.taken
	}
	d.taken = d.scanner.serial
}

func (d *objectDecoder) field(parser *jx.Decoder, key []byte) error {
	raw, err := nextValue(parser)
	for _, column := range d.names.lookup(key) {
		d.scanner.filled[column] = d.scanner.serial
		exact := d.columns[column].Name == string(key)
		if exact || !d.found[column].exact {
			d.found[column] = match{raw: raw, exact: exact}
		}
	}
	return err
}

// bareDecoder reads one column from a JSON value.
type bareDecoder struct {
	name   string
	parser jx.Decoder
	values valueReader
}

func (d *bareDecoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	for _, v := range into {
		d.parser.ResetBytes(record)
		raw, err := nextValue(&d.parser)
		if err != nil {
			return syntaxError(err).WithHint("For plain text, use the format KAFKA.")
		}
		if err := expectEnd(&d.parser); err != nil {
			return err
		}
		if err := d.values.set(v, row, raw); err != nil {
			return fieldError(d.name, raw, v.Type, err)
		}
	}
	return nil
}

// nextValue checks the next value and returns its text.
func nextValue(parser *jx.Decoder) ([]byte, error) {
	parser.Next() // Raw would include the space before the value.
	return parser.Raw()
}

func expectEnd(parser *jx.Decoder) error {
	if err := parser.Skip(); err != io.EOF { //nolint:errorlint // A wrapped EOF is the end of an unfinished second value.
		return sqlerr.New(sqlerr.InvalidText, "invalid JSON: more follows the end of the value")
	}
	return nil
}

// syntaxError keeps the innermost of jx's errors, which has one wrapper for each level of nesting.
func syntaxError(err error) *sqlerr.Error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return sqlerr.New(sqlerr.InvalidText, "invalid JSON: the record ends too soon")
	}
	return sqlerr.New(sqlerr.InvalidText, "invalid JSON: %s", err)
}

func fieldError(name string, raw []byte, t types.Type, cause error) error {
	return within("field \""+name+"\"", valueError(raw, t, cause))
}

// valueError says what could not be read as what, unless the cause lies within it and says so itself.
func valueError(raw []byte, t types.Type, cause error) error {
	if t.Nested() && !errors.Is(cause, errWrongType) {
		return cause
	}
	err := sqlerr.From(cause)
	// The type and the value are given once. What a parser adds to them follows the value's closing quote.
	if rest, repeats := strings.CutPrefix(err.Message, "invalid input syntax for type "); repeats {
		err.Message = strings.TrimLeft(rest[strings.LastIndexByte(rest, '"')+1:], ".: ")
	}
	const longestCause = 200
	if len(err.Message) > longestCause {
		err.Message = clip(err.Message)
	}
	err.Message = "cannot read " + clip(batch.View(raw)) + " as " + t.String() + strings.TrimSuffix(": "+err.Message, ": ")
	return err
}

// nameIndex finds columns by name, ignoring case.
type nameIndex struct {
	columns map[string][]int
	folded  []byte
}

func newNameIndex(columns []types.Column) nameIndex {
	x := nameIndex{columns: make(map[string][]int, len(columns))}
	for i, c := range columns {
		name := string(x.fold([]byte(c.Name)))
		x.columns[name] = append(x.columns[name], i)
	}
	return x
}

func (x *nameIndex) lookup(name []byte) []int { return x.columns[string(x.fold(name))] }

func (x *nameIndex) fold(name []byte) []byte {
	x.folded = x.folded[:0]
	for _, r := range batch.View(name) {
		if r >= utf8.RuneSelf || 'A' <= r && r <= 'Z' {
			r = unicode.ToLower(r)
		}
		x.folded = utf8.AppendRune(x.folded, r)
	}
	return x.folded
}
