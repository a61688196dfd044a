package script

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// excerptRunes is how much of a long line is shown on each side of the caret.
const excerptRunes = 100

// Error is a failure at a place in a script.
type Error struct {
	cause error
	step  *step
}

// fail places an error in the step.
func (s *step) fail(err error) *Error { return &Error{cause: err, step: s} }

// Error gives the place and the message, then lines for the source, the detail and the hint.
func (e *Error) Error() string {
	offset, _ := e.offset()
	before := e.step.source.Text[:offset]
	line := strings.Count(before, "\n") + 1
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("%s:%d:%d: %s", e.step.source.Name, line, column, describe(e.cause, e.excerpt(offset)))
}

func (e *Error) Unwrap() error { return e.cause }

// unplaced words the error for a reader who has the statement before them.
func (e *Error) unplaced() string {
	if offset, exact := e.offset(); exact {
		return describe(e.cause, e.excerpt(offset))
	}
	return describe(e.cause, "")
}

// nearPassword matches text that may hold a password, however badly it was written.
var nearPassword = regexp.MustCompile(`(?i)password|identified\s+by|(create|alter)\s+(user|role)\b|\b(create|replace|alter)\s+connection\b`)

// excerpt shows the line that holds offset, unless it or the statement before it could give a password away.
func (e *Error) excerpt(offset int) string {
	text := e.step.source.Text
	rest, _, _ := strings.Cut(text[offset:], "\n")
	if nearPassword.MatchString(text[strings.LastIndexByte(text[:e.step.Offset], '\n')+1 : offset+len(rest)]) {
		return ""
	}
	return excerpt(text, offset)
}

// offset returns where the error points, or else where its statement starts.
func (e *Error) offset() (offset int, exact bool) {
	if offset := int(sqlerr.From(e.cause).Pos) - 1; e.step.Offset <= offset && offset <= e.step.end {
		return offset, true
	}
	return e.step.Offset, false
}

// Describe words any error as those of scripts are, with no final newline.
func Describe(err error) string {
	if placed, ok := errors.AsType[*Error](err); ok {
		return placed.Error()
	}
	return describe(err, "")
}

func describe(err error, excerpt string) string {
	e := sqlerr.From(err)
	return fmt.Sprintf("ERROR: %s (%s)%s%s", e.Message, e.Code, excerpt, advice(e))
}

// DescribeNotice words a notice, with no final newline. Only that of a persistent query has a query's name.
func DescribeNotice(query string, notice *sqlerr.Error) string {
	heading := "WARNING: "
	if notice.Code == sqlerr.Success {
		heading = "NOTICE: "
	}
	if query != "" {
		heading += query + ": "
	}
	return heading + notice.Message + advice(notice)
}

func advice(e *sqlerr.Error) string {
	var lines string
	if e.Detail != "" {
		lines += "\nDETAIL: " + e.Detail
	}
	if e.Hint != "" {
		lines += "\nHINT: " + e.Hint
	}
	return lines
}

// excerpt returns the line that holds offset and a line with a caret under it, each after a newline.
func excerpt(text string, offset int) string {
	rest, _, _ := strings.Cut(text[offset:], "\n")
	before := []rune(text[strings.LastIndexByte(text[:offset], '\n')+1 : offset])
	after := []rune(strings.TrimSuffix(rest, "\r"))
	if len(before) > excerptRunes {
		before = append([]rune("…"), before[len(before)-excerptRunes:]...)
	}
	if len(after) > excerptRunes {
		after = append(after[:excerptRunes], '…')
	}
	line := strings.Map(func(r rune) rune {
		if r != '\t' && unicode.IsControl(r) {
			return utf8.RuneError
		}
		return r
	}, string(before)+string(after))
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, string(before))
	return "\n  " + line + "\n  " + indent + "^"
}

// count words a number of things, given the noun's singular.
func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
