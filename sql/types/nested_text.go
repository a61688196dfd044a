package types

import (
	"bytes"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// maxQuotedDepth is the deepest type that is written in PostgreSQL's forms. They
// double every quote at each level, so a deeper one is written as JSON.
const maxQuotedDepth = 4

const blanks = " \t\n\r\v\f"

// Depth returns how many levels of arrays, maps and structs t has.
func (t Type) Depth() int {
	if !t.Nested() {
		return 0
	}
	deepest := 0
	for _, c := range t.members.all() {
		deepest = max(deepest, c.Type.Depth())
	}
	return 1 + deepest
}

// appendNestedText writes an array as {1,2}, a struct as (1,a) and a map as JSON.
func appendNestedText(dst []byte, v Value) []byte {
	switch {
	case v.Type.Kind == Map || v.Type.Depth() > maxQuotedDepth:
		return AppendJSON(dst, v, ISOTimes)
	case v.Type.Kind == Array:
		return appendArrayText(dst, v)
	}
	dst = append(dst, '(')
	for i, field := range v.Members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if start := len(dst); !field.Value.Null {
			if dst = AppendText(dst, field.Value); len(dst) == start || bytes.ContainsAny(dst[start:], `(),"\`+blanks) {
				dst = quoteTail(dst, start, '"')
			}
		}
	}
	return append(dst, ')')
}

func appendArrayText(dst []byte, v Value) []byte {
	dst = append(dst, '{')
	for i, item := range v.Members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if item.Value.Null {
			dst = append(dst, "NULL"...)
			continue
		}
		start := len(dst)
		dst = AppendText(dst, item.Value)
		if text := dst[start:]; item.Value.Type.Kind != Array &&
			(len(text) == 0 || bytes.ContainsAny(text, `{},"\`+blanks) || strings.EqualFold(view(text), "null")) {
			dst = quoteTail(dst, start, '\\')
		}
	}
	return append(dst, '}')
}

// quoteTail puts buf[start:] in double quotes, with beforeQuote before each quote and a backslash before each backslash.
func quoteTail(buf []byte, start int, beforeQuote byte) []byte {
	end := len(buf)
	buf = append(buf, '"')
	for _, c := range buf[start:end] {
		switch c {
		case '"':
			buf = append(buf, beforeQuote)
		case '\\':
			buf = append(buf, c)
		}
		buf = append(buf, c)
	}
	return append(append(buf[:start], buf[end:]...), '"')
}

// parseNested reads the text form of a nested type or, for any of them, JSON.
func parseNested(t Type, text string) (string, error) {
	var (
		s       = scanner(strings.Trim(text, blanks))
		encoded []byte
		err     error
	)
	switch {
	case t.Kind == Array && s.skip('{'):
		encoded, err = s.array(nil, t.Elem())
	case t.Kind == Struct && s.skip('('):
		encoded, err = s.record(t)
	default:
		encoded, err = parseNestedJSON(t, string(s))
		s = ""
	}
	switch {
	case err == errMalformed || err == nil && s != "": //nolint:errorlint // It is never wrapped.
		return "", invalidText(t, text).WithHint("%s", nestedHints[t.Kind])
	case len(encoded) > MaxNestedBytes:
		return "", ErrNestedTooLarge()
	}
	return view(encoded), err
}

var (
	errMalformed = sqlerr.New(sqlerr.InvalidText, "malformed nested value")
	nestedHints  = map[Kind]string{
		Array:  `Write an array like {1,2} or {"a b",NULL}, or as JSON.`,
		Map:    `Write a map as a JSON object, like {"a": 1}.`,
		Struct: `Write a struct with all its fields, like (1,"a b"), or as a JSON object.`,
	}
)

func (s *scanner) skipBlanks() { *s = scanner(strings.TrimLeft(string(*s), blanks)) }

// array reads the items after an opening brace, and the closing one.
func (s *scanner) array(dst []byte, elem Type) (_ []byte, err error) {
	if s.skipBlanks(); s.skip('}') {
		return dst, nil
	}
	for {
		if s.skipBlanks(); elem.Kind == Array && s.skip('{') {
			dst, err = s.array(OpenElement(dst), elem.Elem())
			dst = CloseElement(dst)
		} else {
			dst, err = s.arrayItem(dst, elem)
		}
		switch s.skipBlanks(); {
		case err != nil || s.skip('}'):
			return dst, err
		case !s.skip(','):
			return nil, errMalformed
		}
	}
}

func (s *scanner) arrayItem(dst []byte, elem Type) ([]byte, error) {
	text, literal := s.item("{},", false)
	if text = text[:max(literal, len(strings.TrimRight(text, blanks)))]; literal < 0 {
		if text == "" {
			return nil, errMalformed
		}
		if strings.EqualFold(text, "null") {
			return append(dst, NullElement...), nil
		}
	}
	return appendParsed(dst, elem, text)
}

// record reads the fields after an opening parenthesis, and the closing one.
func (s *scanner) record(t Type) (dst []byte, err error) {
	for i, c := range t.members.all() {
		if i > 0 && !s.skip(',') {
			return nil, errMalformed
		}
		if text, literal := s.item(",)", true); text == "" && literal < 0 {
			dst = append(dst, NullElement...)
		} else if dst, err = appendParsed(dst, c.Type, text); err != nil {
			return nil, err
		}
	}
	if !s.skip(')') {
		return nil, errMalformed
	}
	return dst, nil
}

// item reads up to one of stops that is neither quoted nor escaped. It also returns
// where in the text the last quoted or escaped part ends, or -1 if there is none.
func (s *scanner) item(stops string, doubledQuotes bool) (_ string, literal int) {
	var text []byte
	literal = -1
	for quoted := false; *s != "" && (quoted || strings.IndexByte(stops, (*s)[0]) < 0); {
		c := (*s)[0]
		switch *s = (*s)[1:]; {
		case c == '\\' && *s != "":
			text, *s = append(text, (*s)[0]), (*s)[1:]
		case c != '"':
			text = append(text, c)
			continue
		case quoted && doubledQuotes && s.skip('"'):
			text = append(text, c)
		default:
			quoted = !quoted
		}
		literal = len(text)
	}
	return view(text), literal
}

func appendParsed(dst []byte, t Type, text string) ([]byte, error) {
	v, err := Parse(t, text)
	return AppendElement(dst, v), err
}
