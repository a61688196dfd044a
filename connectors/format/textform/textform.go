// Package textform says how rows are written as text, in the options that a file's
// WITH clause and COPY share. It is plain data, which the catalog stores as JSON.
package textform

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/chronos-sql/chronos/sql/types"
)

// Options holds what was said. Where a field is zero, a reader goes by the text and a writer by custom.
type Options struct {
	// CSV, JSON and Binary are all false for COPY's text format.
	CSV, JSON, Binary bool `json:",omitempty"`

	Header                   Header `json:",omitempty"`
	Delimiter, Quote, Escape byte   `json:",omitempty"`
	// Null is how NULL is written.
	Null string `json:",omitempty"`
	// SkipRows counts the lines above the header or, with none, the first record.
	SkipRows            int  `json:",omitempty"`
	Trim, KeepEmptyRows bool `json:",omitempty"`
	// Encoding is a name in the WHATWG's index, or empty for UTF-8.
	Encoding string `json:",omitempty"`

	// DateOrder is DMY, MDY or YMD.
	DateOrder        string `json:",omitempty"`
	DecimalSeparator byte   `json:",omitempty"`
	// EpochUnit is what a number counts in a column of timestamps.
	EpochUnit Unit `json:",omitempty"`

	// These name columns, or hold EveryColumn.
	ForceQuote, ForceNull, ForceNotNull []string `json:",omitempty"`
}

// EveryColumn stands for * in a list of columns. No column has its name.
const EveryColumn = ""

// Header says whether a line names the columns.
type Header string

// The values of HEADER.
const (
	HasHeader Header = "true"
	NoHeader  Header = "false"
	// MatchHeader requires the columns' names, in order.
	MatchHeader Header = "match"
)

// Unit is a value of EPOCH_UNIT.
type Unit string

// The units. Spreadsheet is days since 1899-12-30.
const (
	Seconds      Unit = "seconds"
	Milliseconds Unit = "milliseconds"
	Microseconds Unit = "microseconds"
	Nanoseconds  Unit = "nanoseconds"
	Spreadsheet  Unit = "spreadsheet"
)

// Text returns the options of COPY's text format.
func Text() Options { return Options{Delimiter: '\t', Null: `\N`} }

// Charset returns the encoding, or nil for UTF-8.
func (o *Options) Charset() encoding.Encoding {
	charset, _ := htmlindex.Get(o.Encoding) // Set has checked any name.
	return charset
}

// Option is one that takes a single value.
type Option struct {
	Name string
	// Cells is true if it is only for delimited text, Quoting if only for CSV, and Reading if not for writing.
	Cells, Quoting, Reading bool
	// Set's error completes a sentence that starts with the name.
	Set func(o *Options, value string) error
}

// All lists the options.
var All = []Option{
	{Name: "HEADER", Cells: true, Set: setHeader},
	{Name: "DELIMITER", Cells: true, Set: func(o *Options, v string) error { return setCharacter(&o.Delimiter, v) }},
	{Name: "QUOTE", Cells: true, Quoting: true, Set: func(o *Options, v string) error { return setCharacter(&o.Quote, v) }},
	{Name: "ESCAPE", Cells: true, Quoting: true, Set: func(o *Options, v string) error { return setCharacter(&o.Escape, v) }},
	{Name: "NULL", Cells: true, Set: func(o *Options, v string) error { o.Null = v; return nil }},
	{Name: "TRIM", Cells: true, Quoting: true, Reading: true, Set: func(o *Options, v string) error { return SetBool(&o.Trim, v) }},
	{Name: "KEEP_EMPTY_ROWS", Cells: true, Quoting: true, Reading: true, Set: func(o *Options, v string) error { return SetBool(&o.KeepEmptyRows, v) }},
	{Name: "SKIP_ROWS", Reading: true, Set: setSkipRows},
	{Name: "ENCODING", Set: setEncoding},
	{Name: "DATE_ORDER", Reading: true, Set: func(o *Options, v string) error { return setChoice(&o.DateOrder, v, "DMY", "MDY", "YMD") }},
	{Name: "DECIMAL_SEPARATOR", Reading: true, Set: setDecimalSeparator},
	{Name: "EPOCH_UNIT", Reading: true, Set: func(o *Options, v string) error {
		return setChoice(&o.EpochUnit, v, Seconds, Milliseconds, Microseconds, Nanoseconds, Spreadsheet)
	}},
}

// SetBool reads any spelling of true or false.
func SetBool(field *bool, value string) error {
	parsed, err := types.Parse(types.Of(types.Bool), value)
	if *field = parsed.Int != 0; err != nil {
		return errors.New("must be true or false")
	}
	return nil
}

func setHeader(o *Options, value string) error {
	var has bool
	switch {
	case strings.EqualFold(value, string(MatchHeader)):
		o.Header = MatchHeader
	case SetBool(&has, value) != nil:
		return errors.New("must be true, false or match")
	default:
		o.Header = Header(strconv.FormatBool(has))
	}
	return nil
}

func setCharacter(field *byte, value string) error {
	if value == `\t` || strings.EqualFold(value, "tab") {
		value = "\t"
	}
	if len(value) != 1 || strings.ContainsAny(value, "\x00\r\n") {
		return errors.New("must be a single one-byte character, and not a line break")
	}
	*field = value[0]
	return nil
}

func setChoice[T ~string](field *T, value string, choices ...T) error {
	at := slices.IndexFunc(choices, func(c T) bool { return strings.EqualFold(string(c), value) })
	if at < 0 {
		return fmt.Errorf("must be one of %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", "))
	}
	*field = choices[at]
	return nil
}

func setSkipRows(o *Options, value string) (err error) {
	if o.SkipRows, err = strconv.Atoi(value); err != nil || o.SkipRows < 0 {
		return errors.New("must be a number of lines")
	}
	return nil
}

func setDecimalSeparator(o *Options, value string) error {
	if value != "." && value != "," {
		return errors.New("must be '.' or ','")
	}
	o.DecimalSeparator = value[0]
	return nil
}

// postgresNames turns PostgreSQL's names of encodings into the index's.
var postgresNames = strings.NewReplacer("win1", "windows-1", "win8", "cp8", "latin-", "latin", "latin9", "l9",
	"iso_8859_", "iso-8859-", "euc_", "euc-", "koi8r", "koi8-r", "koi8u", "koi8-u", "utf16", "utf-16", "sql_ascii", "utf-8")

func setEncoding(o *Options, value string) error {
	charset, err := htmlindex.Get(postgresNames.Replace(strings.ToLower(value)))
	if err != nil || charset == encoding.Replacement {
		return errors.New("must be the name of one, such as 'UTF8', 'LATIN1', 'WIN1252' or 'UTF-16LE'")
	}
	if o.Encoding, err = htmlindex.Name(charset); o.Encoding == "utf-8" {
		o.Encoding = ""
	}
	return err
}

// Conflict returns an option that does not go with the others or with writing, and why not.
func (o *Options) Conflict(writing bool) (name string, problem error) {
	quote, reserved := "", `\.abcdefghijklmnopqrstuvwxyz0123456789`
	if o.CSV {
		quote = string(cmp.Or(o.Quote, '"'))
		reserved = quote
	}
	switch delimiter := cmp.Or(o.Delimiter, ','); {
	case strings.IndexByte(reserved, delimiter) >= 0:
		return "DELIMITER", errors.New("must be a single one-byte character that has no other meaning in the format")
	case strings.ContainsAny(o.Null, "\r\n"+string(delimiter)+quote):
		return "NULL", errors.New("cannot hold a line break, the delimiter or the quote")
	case writing && o.Header == MatchHeader:
		return "HEADER", errors.New("can be match only for reading")
	case writing && strings.HasPrefix(o.Encoding, "utf-16"):
		return "ENCODING", errors.New("can be UTF-16 only for reading")
	}
	return "", nil
}
