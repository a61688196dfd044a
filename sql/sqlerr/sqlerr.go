// Package sqlerr is the error that users see: a SQLSTATE, a message and,
// where known, the place in the statement and the likely fix.
//
// It is plain data, and every package may import it.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Error is a failure worded for the user. It never holds a secret.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Pos is the place in the text given to the parser, or 0.
	Pos Pos
}

// Pos is a 1-based byte offset into SQL text. Zero means no place.
type Pos int

// Character returns the place in text as clients count it, in characters from 1, or 0 if it is not there.
func (p Pos) Character(text string) int {
	if text == "" || p < 1 || int(p)-1 > len(text) {
		return 0
	}
	return utf8.RuneCountInString(text[:p-1]) + 1
}

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// At returns a copy of e that points at pos, unless e has a place already.
func (e *Error) At(pos Pos) *Error {
	placed := *e
	if placed.Pos == 0 {
		placed.Pos = pos
	}
	return &placed
}

// WithHint returns a copy of e that suggests a fix.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// WithDetail returns a copy of e with a secondary message.
func (e *Error) WithDetail(format string, args ...any) *Error {
	detailed := *e
	detailed.Detail = fmt.Sprintf(format, args...)
	return &detailed
}

// From presents any error as an Error. A wrapped Error keeps its code and
// hint, and takes the whole wrapped message.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		whole := *known
		whole.Message = err.Error()
		return &whole
	}
	if errors.Is(err, context.Canceled) {
		return New(QueryCanceled, "canceling statement due to user request")
	}
	return &Error{Code: InternalError, Message: err.Error()}
}
