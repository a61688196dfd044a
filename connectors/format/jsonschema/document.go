package jsonschema

import (
	"encoding/json"
	"strconv"
	"strings"
)

// value is JSON whose objects keep the order of their members. A nil value is a missing one, and has no members.
type value struct {
	raw string
	// scalar is the text of a string, or else how a scalar is written.
	scalar  string
	keys    []string
	members map[string]*value
	items   []*value
	// document is the outermost value, which alone has anchors.
	document *value
	anchors  map[string]*value
}

func parseDocument(text string) (*value, error) {
	// This checks the syntax and bounds the depth.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	root := &value{anchors: map[string]*value{}}
	root.document = root
	return root, root.read(tokens, text)
}

func (v *value) read(tokens *json.Decoder, text string) error {
	start := tokens.InputOffset()
	token, err := tokens.Token()
	if open, nested := token.(json.Delim); nested {
		v.members = map[string]*value{}
		for err == nil && tokens.More() {
			err = v.readMember(tokens, text, open == '{')
		}
		if err == nil {
			_, err = tokens.Token()
		}
	}
	v.raw = strings.TrimLeft(text[start:tokens.InputOffset()], ":, \t\r\n")
	var isString bool
	if v.scalar, isString = token.(string); !isString && v.members == nil {
		v.scalar = v.raw
	}
	if anchor := v.get("$anchor").text(); anchor != "" {
		v.document.anchors[anchor] = v
	} else if anchor, ok := strings.CutPrefix(v.get("$id").text(), "#"); ok {
		v.document.anchors[anchor] = v
	}
	return err
}

func (v *value) readMember(tokens *json.Decoder, text string, named bool) error {
	member := &value{document: v.document}
	if !named {
		v.items = append(v.items, member)
		return member.read(tokens, text)
	}
	token, err := tokens.Token()
	if err != nil {
		return err
	}
	key, _ := token.(string)
	if v.members[key] == nil {
		v.keys = append(v.keys, key)
	}
	v.members[key] = member
	return member.read(tokens, text)
}

// kind returns JSON Schema's name for the type of v.
func (v *value) kind() string {
	if v == nil {
		return ""
	}
	switch v.raw[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if strings.ContainsAny(v.raw, ".eE") {
		return "number"
	}
	return "integer"
}

func (v *value) get(key string) *value {
	if v == nil {
		return nil
	}
	return v.members[key]
}

func (v *value) names() []string {
	if v == nil {
		return nil
	}
	return v.keys
}

func (v *value) text() string {
	if v == nil {
		return ""
	}
	return v.scalar
}

// number returns an integer, which may be quoted.
func (v *value) number(otherwise int) int {
	if n, err := strconv.Atoi(v.text()); err == nil {
		return n
	}
	return otherwise
}

// list returns an array's items, or any other value alone.
func (v *value) list() []*value {
	switch v.kind() {
	case "":
		return nil
	case "array":
		return v.items
	}
	return []*value{v}
}
