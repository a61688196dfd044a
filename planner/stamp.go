package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// eventTime reads a row's time from the column that r names for it.
func eventTime(r *plan.Relation, column *plan.Expr) (*plan.Expr, error) {
	if r.TimeFormat == "" {
		return asTimestamp(column)
	}
	return expr.Bind("parse_timestamp", []*plan.Expr{column, expr.Const(types.StringValue(r.TimeFormat))})
}

// configureTimeFormat reads TIMESTAMP_FORMAT, once the time's column is known.
func configureTimeFormat(r *plan.Relation, w *properties) {
	format, given := w.take("TIMESTAMP_FORMAT")
	if !given {
		return
	}
	i := slices.Index(columnNames(r), r.TimeColumn)
	if i < 0 || r.Columns[i].Type.Kind != types.String {
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "TIMESTAMP_FORMAT needs TIMESTAMP to name a VARCHAR column").At(format.Name.Pos).
			WithHint("A BIGINT is read as epoch milliseconds, and a TIMESTAMP as itself, with no format."))
		return
	}
	r.TimeFormat = format.Value
	_, err := eventTime(r, expr.Column(i, r.Columns[i].Type))
	w.fail(at(err, format.ValuePos))
}

// configureStamp reads TIMESTAMP for the relation that q writes, whose rows then have that column's time.
func (q *selection) configureStamp(r *plan.Relation, w *properties) {
	timed := &plan.Relation{Name: r.Name, Columns: r.Columns}
	if column, given := w.take("TIMESTAMP"); given {
		w.fail(setTimeColumn(timed, w.column(r, column.Value, column.ValuePos)))
	}
	configureTimeFormat(timed, w)
	i := slices.Index(columnNames(r), timed.TimeColumn)
	if i < 0 || w.err != nil || r.Columns[i].Role == plan.EventTime && timed.TimeFormat == "" {
		return
	}
	stamp, err := eventTime(timed, expr.Column(i, r.Columns[i].Type))
	if err == nil {
		q.stamp, err = expr.Bind(expr.StampFunc, []*plan.Expr{stamp})
	}
	w.fail(err)
	// What was known of the rows' time, and the query's watermark, say nothing of the new one.
	r.Restamped, r.HasWatermark, r.RowWindow = true, false, nil
	for i := range r.Columns {
		r.Columns[i].Role = ""
	}
}
