package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
)

// exactNumbers is the one property that is about the comparison, and not a setting of the engine.
const exactNumbers = "use.exact.numeric.comparison"

// script returns what the engine is given: ksqlDB's way with names, the case's settings, and its statements.
func (c *testCase) script() (statements []sql.Statement, err error) {
	texts := []string{"SET identifier_case = 'upper'"}
	quote := strings.NewReplacer("'", "''").Replace
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		if name != exactNumbers {
			texts = append(texts, fmt.Sprintf("SET '%s' = '%s'", quote(name), quote(textOf(c.Properties[name]))))
		}
	}
	for _, text := range append(texts, c.Statements...) {
		some, err := sql.Split(text)
		if err != nil {
			return nil, err
		}
		statements = append(statements, some...)
	}
	return statements, nil
}

// definition is what a CREATE says, for itself, of the topic behind a relation.
type definition struct {
	name    string
	derived bool
	// with has its names in upper case.
	with map[string]string
}

// definitionOf returns nil for a statement that creates no stream or table.
func definitionOf(statement ast.Statement) *definition {
	d := &definition{with: map[string]string{}}
	var with []ast.Property
	switch s := statement.(type) {
	case *ast.CreateStream:
		d.name, with = s.Name.Text, s.With
	case *ast.CreateTable:
		d.name, with = s.Name.Text, s.With
	case *ast.CreateAs:
		d.name, with, d.derived = s.Name.Text, s.With, true
	default:
		return nil
	}
	for _, p := range with {
		d.with[strings.ToUpper(p.Name.Text)] = p.Value
	}
	return d
}

func (d *definition) topic() string { return cmp.Or(d.with["KAFKA_TOPIC"], d.name) }

// definitionsIn passes over statements that do not parse, which fail when they are run.
func definitionsIn(script []sql.Statement) (list []*definition) {
	for _, statement := range script {
		tree, _ := sql.Parse(statement, sql.Options{UpperCase: true})
		if d := definitionOf(tree); d != nil {
			list = append(list, d)
		}
	}
	return list
}

// stated returns the first value that a topic's definitions give for a property.
func stated(definitions []*definition, topic, property string) string {
	for _, d := range definitions {
		if value := d.with[property]; value != "" && d.topic() == topic {
			return value
		}
	}
	return ""
}
