package planner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// properties reads a WITH clause. Asking for a property is what makes it apply
// to the relation, so whatever is left unasked at the end is refused.
// The first error is kept, and reading goes on with defaults.
type properties struct {
	unread []ast.Property
	asked  []string
	// pos is where an error about a missing property points.
	pos sqlerr.Pos
	// missing gives way to a misspelt name, which is its likely cause.
	err, missing error
}

func newProperties(list []ast.Property, pos sqlerr.Pos) *properties {
	w := &properties{unread: slices.Clone(list), pos: pos}
	w.fail(checkCount(len(list), "properties", pos))
	return w
}

func (w *properties) fail(err error) { w.err = cmp.Or(w.err, err) }

func (w *properties) invalid(p ast.Property, problem string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s "+problem, append([]any{strings.ToUpper(p.Name.Text)}, args...)...).At(p.ValuePos)
}

// takeAll removes the properties whose names, in upper case, match.
func (w *properties) takeAll(matches func(name string) bool) (taken []ast.Property) {
	w.unread = slices.DeleteFunc(w.unread, func(p ast.Property) bool {
		match := matches(strings.ToUpper(p.Name.Text))
		if match {
			taken = append(taken, p)
		}
		return match
	})
	return taken
}

func (w *properties) take(name string) (ast.Property, bool) {
	w.asked = append(w.asked, name)
	taken := w.takeAll(func(given string) bool { return given == name })
	if len(taken) == 0 {
		return ast.Property{}, false
	}
	if len(taken) > 1 {
		w.fail(givenTwice(taken[1]))
	}
	if taken[0].Value == "" {
		w.fail(w.invalid(taken[0], "cannot be empty"))
	}
	return taken[0], true
}

func givenTwice(p ast.Property) error {
	return sqlerr.New(sqlerr.SyntaxError, "property %s is given more than once", p.Name.Text).At(p.Name.Pos)
}

func (w *properties) has(name string) bool {
	return slices.ContainsFunc(w.unread, func(p ast.Property) bool { return strings.EqualFold(p.Name.Text, name) })
}

func (w *properties) required(name, example string) ast.Property {
	p, given := w.take(name)
	if !given && w.missing == nil {
		w.missing = sqlerr.New(sqlerr.InvalidDefinition, "the property %s is required", name).At(w.pos).
			WithHint("Add %s='%s' to WITH.", name, example)
	}
	return p
}

// choice returns the option that a property names in any case, or "" if it is not given.
func choice[T ~string](w *properties, name string, options ...T) T {
	p, given := w.take(name)
	if !given {
		return ""
	}
	names := make([]string, len(options))
	for i, option := range options {
		if names[i] = string(option); strings.EqualFold(p.Value, names[i]) {
			return option
		}
	}
	// The value is not repeated: a URL with a password may have been put in the wrong place.
	err := w.invalid(p, "cannot have this value here")
	if strings.HasSuffix(name, "FORMAT") && slices.Contains(otherFormats, strings.ToUpper(p.Value)) {
		err = notSupported(p.ValuePos, "the format "+strings.ToUpper(p.Value))
	}
	w.fail(err.WithHint("The choices are '%s'.", strings.Join(names, "', '")))
	return ""
}

// otherFormats are real, and so are refused as unsupported and not as misspelt.
var otherFormats = []string{"AVRO", "PROTOBUF", "PROTOBUF_NOSR", "JSON_SR", "DELIMITED", "PARQUET", "DEBEZIUM_JSON", "DEBEZIUM_AVRO"}

func (w *properties) integer(name string, least, most, absent int64) int64 {
	p, given := w.take(name)
	if !given {
		return absent
	}
	n, err := strconv.ParseInt(p.Value, 10, 64)
	if err != nil || n < least || n > most {
		w.fail(w.invalid(p, "must be a whole number from %d to %d", least, most))
	}
	return n
}

// positive reads a duration or a size, and returns its place too.
func (w *properties) positive(name string, parse func(string) (int64, error), absent int64) (int64, sqlerr.Pos) {
	p, given := w.take(name)
	if !given {
		return absent, 0
	}
	n, err := parse(p.Value)
	if w.fail(at(err, p.ValuePos)); n == 0 {
		w.fail(w.invalid(p, "must be more than zero"))
	}
	return n, p.ValuePos
}

// column returns the column that text names: exactly, or else ignoring case, since nothing folds a string.
func (w *properties) column(r *plan.Relation, text string, pos sqlerr.Pos) ast.Name {
	names, name := columnNames(r), ast.Name{Text: text, Pos: pos}
	if slices.Contains(names, text) {
		return name
	}
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, text) }); i >= 0 {
		name.Text = names[i]
	} else {
		w.fail(undefinedColumn(name, r))
	}
	return name
}

// finish returns the first error, or else refuses a property that does not apply to r.
func (w *properties) finish(r *plan.Relation) error {
	if w.err != nil || len(w.unread) == 0 {
		return cmp.Or(w.err, w.missing)
	}
	p := w.unread[0]
	name := strings.ToUpper(p.Name.Text)
	err := sqlerr.New(sqlerr.InvalidParameterValue, "property %.80s does not apply to this %s %s", name, r.Connector.Kind, r.Kind).At(p.Name.Pos)
	if hint := cmp.Or(propertyHints[name], flinkProperties[name]); hint != "" {
		return err.WithHint("%s", hint)
	}
	candidates := w.asked
	if r.Connector.Kind == plan.Native {
		candidates = append(candidates, "KAFKA_TOPIC")
	}
	if near := expr.Suggest(name, candidates); near != "" {
		return err.WithHint("Perhaps you meant %s.", near)
	}
	return err.WithHint("It takes %s.", strings.Join(w.asked, ", "))
}

// propertyHints says where a property that was not asked for does belong.
var propertyHints = map[string]string{
	"VALUE_FORMAT": "It is for Kafka, and goes with KAFKA_TOPIC. Files take FORMAT.",
	"PATH":         "It goes with CONNECTOR='file'.",
	"URL":          "It goes with CONNECTOR='postgres', in CREATE … AS SELECT.",
	"RATE":         "It goes with CONNECTOR='datagen'.",
	"ROWS":         "It goes with CONNECTOR='datagen'.",
	"RETENTION":    "It is for native streams, declared native tables and windowed tables. An unwindowed aggregate takes STATE_TTL.",
	"STATE_TTL":    "It is for unwindowed aggregates of rows that only append. Windowed tables and native streams take RETENTION.",
	"IDLE_TIMEOUT": "Set it on the stream that is read. A derived one carries its query's watermark.",
	"WHEN_IDLE":    "Set it on the stream that is read. A derived one carries its query's watermark.",
	"KEY":          "Write KEY, or in a table PRIMARY KEY, after the column's type.",
	"ON_ERROR":     "Set it on the stream that is read.",
}
