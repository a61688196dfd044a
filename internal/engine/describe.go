package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// descriptionColumns returns the columns of a DESCRIBE.
func descriptionColumns(tree *ast.Describe) []types.Column {
	if tree.Extended {
		return textColumns("property", "value")
	}
	return textColumns("column", "type", "role")
}

func (s *Session) describe(c *call, tree *ast.Describe) (*Result, error) {
	r, err := c.planner.Relation(tree.Name)
	if err != nil {
		return nil, err
	}
	rows := &fixed.Rows{Columns: descriptionColumns(tree)}
	if tree.Extended {
		describeInFull(rows, c.rights, r)
		return rowsResult("DESCRIBE", rows), nil
	}
	for _, column := range describeColumns(r) {
		rows.Add(text(column.Name), text(column.Type.String()), optionalText(column.role))
	}
	return rowsResult("DESCRIBE", rows), nil
}

type describedColumn struct {
	types.Column
	role string
}

func describeColumns(r *plan.Relation) (list []describedColumn) {
	for _, position := range r.Listed() {
		col := r.Columns[position]
		var roles []string
		if slices.Contains(r.Key, position) {
			roles = append(roles, "key")
		}
		if col.Name == r.TimeColumn {
			roles = append(roles, "event time")
		}
		if col.Name == r.TimeColumn && r.HasWatermark {
			roles = append(roles, fmt.Sprintf("watermark delay %s", types.IntValue(types.Interval, r.Delay)))
		}
		if !col.Hidden {
			list = append(list, describedColumn{col.Column, strings.Join(roles, ", ")})
		}
	}
	if r.ClockColumn != "" {
		list = append(list, describedColumn{types.Column{Name: r.ClockColumn, Type: types.Of(types.Timestamp)}, "processing time"})
	}
	return list
}

// describeInFull says what a relation is, where it is kept, and which queries use it.
func describeInFull(rows *fixed.Rows, viewer rights, r *plan.Relation) {
	add := func(property, value string) {
		if value != "" {
			rows.Add(text(property), text(value))
		}
	}
	kind := string(r.Kind)
	if r.ReadOnly {
		kind = "source " + kind
	}
	add("name", r.Name)
	add("kind", kind)
	for _, column := range describeColumns(r) {
		line := column.Name + " " + column.Type.String()
		if column.role != "" {
			line += " (" + column.role + ")"
		}
		add("column", line)
	}
	location, format := whereAndHow(r.Connector)
	add("connector", string(r.Connector.Kind))
	add("location", location)
	add("format", format)
	add("timestamp format", r.TimeFormat)
	add("definition", r.Definition)
	for _, q := range viewer.snapshot.Queries() {
		if !viewer.seesQuery(q.Name) {
			continue
		}
		if q.Target == r.Name {
			add("written by", q.Name+": "+q.SQL)
		}
		if q.Reads(r.Name) {
			add("read by", q.Name)
		}
	}
}
