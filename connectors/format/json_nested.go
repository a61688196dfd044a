package format

import (
	"strconv"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// maxScannedDepth is the deepest struct that the scanner is tried on. What it
// declines is read again, which at every level would double the work each time.
const maxScannedDepth = 3

// nestedReader converts JSON values to one array, map or struct type. It reads
// each member as a column of one row, so members follow the rules of columns.
type nestedReader struct {
	*bind.Builder
	kind types.Kind
	// decodeFields serves a struct, or an entry of a map.
	decodeFields func(record []byte, into []*batch.Vector, row int32) error

	parser jx.Decoder
	values valueReader
}

func newNestedReader(t types.Type, spelling *spelling) *nestedReader {
	fields := t.Fields()
	r := &nestedReader{Builder: bind.NewBuilder(t), kind: t.Kind, values: valueReader{spelling: spelling}}
	if t.Kind == types.Map {
		fields[0].Name, fields[1].Name = "key", "value"
	}
	if t.Kind != types.Array {
		object := newObjectDecoder(fields)
		object.values.spelling = spelling
		if r.decodeFields = object.Decode; t.Depth() > maxScannedDepth {
			r.decodeFields = object.parse
		}
	}
	return r
}

// setNested is set for a vector of a nested type.
func (r *valueReader) setNested(v *batch.Vector, row int32, raw []byte) error {
	reader := r.nested[v.Type]
	if reader == nil {
		if r.nested == nil {
			r.nested = map[types.Type]*nestedReader{}
		}
		reader = newNestedReader(v.Type, r.spelling)
		r.nested[v.Type] = reader
	}
	if err := reader.read(raw); err != nil {
		return err
	}
	reader.Finish(v, row)
	return nil
}

// read adds the members of raw, which is valid JSON.
func (r *nestedReader) read(raw []byte) error {
	r.Start()
	r.parser.ResetBytes(raw)
	switch {
	case r.kind == types.Array && raw[0] == '[':
		return r.readArray()
	case r.kind == types.Map && raw[0] == '{':
		return r.readMap()
	case r.kind == types.Map && raw[0] == '[':
		return r.readEntries()
	case r.kind == types.Struct && raw[0] == '{':
		if err := r.decodeFields(raw, r.Members, 0); err != nil {
			return err
		}
		return r.Add()
	}
	return errWrongType
}

func (r *nestedReader) readArray() error {
	items, err := r.parser.ArrIter()
	for n := 1; err == nil && items.Next(); n++ {
		if err = r.readMember(r.Members[0]); err != nil {
			err = within("element "+strconv.Itoa(n), err)
		}
	}
	return err
}

func (r *nestedReader) readMap() error {
	entries, err := r.parser.ObjIter()
	for key := r.Members[0]; err == nil && entries.Next(); {
		name := batch.View(entries.Key())
		if err = r.values.setText(key, 0, name); err == nil {
			err = r.readMember(r.Members[1])
		}
		if err != nil {
			return within("key \""+clip(name)+"\"", err)
		}
	}
	return err
}

// readEntries reads a map as Kafka Connect may write it: an array of objects with a key and a value.
func (r *nestedReader) readEntries() error {
	entries, err := r.parser.ArrIter()
	for err == nil && entries.Next() {
		var raw []byte
		if raw, err = nextValue(&r.parser); err != nil {
			return syntaxError(err)
		}
		if raw[0] != '{' {
			return errWrongType
		}
		if err = r.decodeFields(raw, r.Members, 0); err != nil {
			return err
		}
		if r.Members[0].Nulls.Has(0) {
			return errWrongType
		}
		err = r.Add()
	}
	return err
}

// readMember reads the last of the Members, and adds them.
func (r *nestedReader) readMember(v *batch.Vector) error {
	raw, err := nextValue(&r.parser)
	if err != nil {
		return syntaxError(err)
	}
	if err := r.values.set(v, 0, raw); err != nil {
		return valueError(raw, v.Type, err)
	}
	return r.Add()
}

// within says in which member of a value an error lies.
func within(member string, cause error) error {
	err := sqlerr.From(cause)
	err.Message = member + ": " + err.Message
	return err
}
