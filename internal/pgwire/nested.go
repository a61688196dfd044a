package pgwire

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/internal/pgcatalog"
	"github.com/chronos-sql/chronos/sql/types"
)

// An array of scalars is sent as a PostgreSQL array, and any other nested value as JSON.

// elementOID returns the type of an array type's elements.
func elementOID(oid uint32) (element uint32, isArray bool) {
	element = pgcatalog.TypeNumbered(oid).Element
	return element, element != 0
}

// A binary array is 32-bit words: its number of dimensions, whether it has
// NULLs, its elements' type, and a length and first index for each dimension.
// Each element follows as a field. An empty array has no dimensions.
const (
	arrayHeaderBytes = 12
	dimensionBytes   = 8
	nullLength       = math.MaxUint32
)

func appendBinaryArray(dst []byte, v types.Value) []byte {
	var length, hasNulls uint32
	for e := range types.Elements(v.Str) {
		if length++; e.Null() {
			hasNulls = 1
		}
	}
	const firstIndex = 1
	dimensions := min(length, 1)
	header := [...]uint32{dimensions, hasNulls, pgcatalog.TypeOf(v.Type.Elem()).OID, length, firstIndex}
	for _, word := range header[:3+2*dimensions] {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	for _, m := range v.Members {
		dst = appendField(dst, m.Value, pgtype.BinaryFormatCode)
	}
	return dst
}

var (
	errBadArray  = errors.New("an array is malformed, or has more than one dimension")
	quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// binaryArrayToText does not trust the stated length, by which pgtype would allocate.
func (c *conn) binaryArrayToText(element uint32, data []byte) ([]byte, error) {
	order := binary.BigEndian
	if len(data) == arrayHeaderBytes && order.Uint32(data) == 0 {
		return []byte("{}"), nil
	}
	if len(data) < arrayHeaderBytes+dimensionBytes || order.Uint32(data) != 1 || order.Uint32(data[8:]) != element {
		return nil, errBadArray
	}
	length, fields := order.Uint32(data[arrayHeaderBytes:]), data[arrayHeaderBytes+dimensionBytes:]
	var items []string
	for len(fields) >= 4 {
		size := order.Uint32(fields)
		if fields = fields[4:]; size == nullLength {
			items = append(items, "NULL")
			continue
		}
		if int64(size) > int64(len(fields)) {
			return nil, errBadArray
		}
		text, err := c.binaryToText(element, fields[:size])
		if err != nil {
			return nil, err
		}
		items, fields = append(items, `"`+quoteEscaper.Replace(string(text))+`"`), fields[size:]
	}
	if len(fields) > 0 || int64(length) != int64(len(items)) {
		return nil, errBadArray
	}
	return []byte("{" + strings.Join(items, ",") + "}"), nil
}
