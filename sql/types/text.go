package types

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var kindNames = [...]string{
	Unknown: "UNKNOWN", Bool: "BOOLEAN", Int: "INTEGER", BigInt: "BIGINT", Double: "DOUBLE", Decimal: "DECIMAL",
	String: "VARCHAR", Bytes: "BYTES", Date: "DATE", Time: "TIME", Timestamp: "TIMESTAMP", Interval: "INTERVAL",
	Array: "ARRAY", Map: "MAP", Struct: "STRUCT",
}

// String returns the type as it is written in SQL.
func (t Type) String() string {
	if t.Nested() {
		return t.nestedName()
	}
	if t.Precision > 0 {
		return fmt.Sprintf("%s(%d,%d)", kindNames[t.Kind], t.Precision, t.Scale)
	}
	return kindNames[t.Kind]
}

// Parse reads text in PostgreSQL's input form for t. A DECIMAL with no
// precision takes that of the text. The value's Str may be text itself.
func Parse(t Type, text string) (Value, error) {
	v := Value{Type: t}
	var err error
	switch t.Kind {
	case Unknown, String:
		if v.Str = text; !utf8.ValidString(text) {
			err = sqlerr.New(sqlerr.InvalidCharacter, "invalid byte sequence for encoding UTF8 in %s", quote(text))
		}
	case Bool:
		v.Int, err = parseBool(text)
	case Int:
		v.Int, err = strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		err = numberError(t, text, err)
	case BigInt:
		v.Int, err = strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		err = numberError(t, text, err)
	case Double:
		v.Float, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
		err = numberError(t, text, err)
	case Decimal:
		if t.Precision == 0 {
			v.Type, err = DecimalTypeOf(text)
		}
		if err == nil {
			v.Decimal, err = ParseDecimal(text, v.Type)
		}
	case Bytes:
		v.Str, err = parseBytes(text)
	case Date:
		v.Int, err = ParseDate(text)
	case Time:
		v.Int, err = ParseTime(text)
	case Timestamp:
		v.Int, err = ParseTimestamp(text)
	case Interval:
		v.Int, err = parseInterval(text)
	case Array, Map, Struct:
		v.Str, err = parseNested(t, text)
	}
	return v, err
}

// AppendText appends v, which is not null, in PostgreSQL's output form.
func AppendText(dst []byte, v Value) []byte {
	switch v.Type.Kind {
	case Bool:
		return append(dst, "ft"[v.Int&1])
	case Int, BigInt:
		return AppendWhole(dst, v.Int)
	case Double:
		return appendDouble(dst, v.Float)
	case Decimal:
		return AppendDecimal(dst, v.Decimal, int(v.Type.Scale))
	case Bytes:
		return hex.AppendEncode(append(dst, `\x`...), []byte(v.Str))
	case Date:
		return appendDate(dst, v.Int)
	case Time:
		return appendClock(dst, v.Int)
	case Timestamp:
		return append(appendMoment(dst, v.Int, ' '), "+00"...)
	case Interval:
		return appendInterval(dst, v.Int)
	case Array, Map, Struct:
		return appendNestedText(dst, v)
	default:
		return append(dst, v.Str...)
	}
}

func appendDouble(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || 1e-4 <= size && size < 1e15:
		return appendPositional(dst, f)
	default:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
}

func parseBool(text string) (int64, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "t", "tr", "tru", "true", "y", "ye", "yes", "on", "1":
		return 1, nil
	case "f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0":
		return 0, nil
	}
	return 0, invalidText(Of(Bool), text)
}

// parseBytes reads \x and hex digits, or else plain bytes with \\ and \ooo escapes.
func parseBytes(text string) (string, error) {
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		raw, err := hex.DecodeString(strings.Join(strings.Fields(digits), ""))
		if err != nil {
			return "", invalidText(Of(Bytes), text).WithHint(`Follow \x with two hexadecimal digits for each byte.`)
		}
		return string(raw), nil
	}
	var raw []byte
	for rest := text; ; {
		plain, escape, found := strings.Cut(rest, `\`)
		if raw = append(raw, plain...); !found {
			return string(raw), nil
		}
		if strings.HasPrefix(escape, `\`) {
			raw, rest = append(raw, '\\'), escape[1:]
			continue
		}
		c, err := strconv.ParseUint(escape[:min(3, len(escape))], 8, 8)
		if err != nil || len(escape) < 3 {
			return "", invalidText(Of(Bytes), text).WithHint("Follow a backslash with another, or with three octal digits.")
		}
		raw, rest = append(raw, byte(c)), escape[3:]
	}
}

// numberError rewords an error from strconv, and refuses the digit separators that it allows.
func numberError(t Type, text string, err error) error {
	switch {
	case err == nil && !strings.Contains(text, "_"):
		return nil
	case errors.Is(err, strconv.ErrRange):
		return outOfRange(t, text)
	default:
		return invalidText(t, text)
	}
}

func invalidText(t Type, text string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidText, "invalid input syntax for type %s: %s", t, quote(text))
}

// quote shows the start of a user's text in a message.
func quote(text string) string {
	const shown = 80
	if len(text) > shown {
		return strconv.Quote(strings.ToValidUTF8(text[:shown], "")) + "..."
	}
	return strconv.Quote(text)
}
