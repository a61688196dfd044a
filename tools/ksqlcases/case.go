package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A datum is a key or a value as a tree: nil, bool, string, json.Number, []datum or map[string]datum.
// One that the engine wrote has float64 for a double, and decimal for a decimal. Bytes are
// base64, and times are numbers: days for a date, and otherwise milliseconds.
type datum = any

// decimal is the text of a number whose scale matters.
type decimal string

func (d decimal) MarshalJSON() ([]byte, error) { return []byte(d), nil }

type testCase struct {
	Name       string
	Statements []string
	Properties map[string]datum
	Topics     []topic
	Inputs     []record
	Outputs    []record

	file string
	line int
}

// topic is a topic that exists, with its schemas registered, before the statements run.
type topic struct {
	Name                                       string
	Partitions                                 int32
	KeyFormat, ValueFormat                     string
	KeySchema, ValueSchema                     json.RawMessage
	KeySchemaID, ValueSchemaID                 int
	KeySchemaReferences, ValueSchemaReferences []reference
}

// reference is a schema that another imports.
type reference struct {
	Name, Format string
	Schema       json.RawMessage
	References   []reference
}

type record struct {
	Topic      string
	Key, Value datum
	Timestamp  *int64
	Window     *bounds
	Headers    []header
}

type header struct {
	Key   string
	Value []byte
}

// bounds are a window's, in epoch milliseconds.
type bounds struct {
	Start, End int64
	Type       string
}

func (b *bounds) isSession() bool { return strings.EqualFold(b.Type, "session") }

func (r record) String() string {
	text := show(r.Key)
	if r.Window != nil {
		text += fmt.Sprintf("@[%d,%d]", r.Window.Start, r.Window.End)
	}
	if text += " => " + show(r.Value); r.Timestamp != nil {
		text += fmt.Sprint(" at ", *r.Timestamp)
	}
	if len(r.Headers) > 0 {
		text += fmt.Sprintf(" with headers %q", r.Headers)
	}
	return text
}

func show(d datum) string {
	text, err := json.Marshal(d)
	if err != nil {
		return fmt.Sprint(d) // JSON has no NaN.
	}
	return string(text)
}

// textOf is a string itself, and anything else as JSON.
func textOf(d datum) string {
	if text, ok := d.(string); ok {
		return text
	}
	return show(d)
}

// field returns the member of an object that has a name: exactly, or else ignoring case.
func field(object map[string]datum, name string) (datum, bool) {
	if member, ok := object[name]; ok {
		return member, true
	}
	for _, other := range slices.Sorted(maps.Keys(object)) {
		if strings.EqualFold(other, name) {
			return object[other], true
		}
	}
	return nil, false
}

// as returns a datum that must be of one type.
func as[T any](d datum) (T, error) {
	value, ok := d.(T)
	if !ok {
		return value, fmt.Errorf("%s is not a %T", show(d), value)
	}
	return value, nil
}

func parseJSON[T any](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if rest := bytes.TrimSpace(text[decoder.InputOffset():]); len(rest) > 0 {
		return fmt.Errorf("%q follows the JSON", rest)
	}
	return nil
}

func loadCases(dir string) (cases []*testCase, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".jsonl" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		for i, line := range bytes.Split(text, []byte("\n")) {
			if len(bytes.TrimSpace(line)) == 0 {
				continue
			}
			c := &testCase{file: entry.Name(), line: i + 1}
			if err := parseJSON(line, c); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", c.file, c.line, err)
			}
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s has no cases in *.jsonl files", dir)
	}
	return cases, nil
}

// entriesOf returns an object as the list of keys and values that stands for a map in Avro and Protobuf.
func entriesOf(object map[string]datum) (entries []datum) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		entries = append(entries, map[string]datum{"key": key, "value": object[key]})
	}
	return entries
}

// objectOf is the inverse of entriesOf.
func objectOf(entries []datum) map[string]datum {
	object := map[string]datum{}
	for _, entry := range entries {
		pair, _ := entry.(map[string]datum)
		object[textOf(pair["key"])] = pair["value"]
	}
	return object
}
