package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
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
		// A row with no value has nothing to take its time from.
		q.stamp, err = expr.Bind("coalesce", []*plan.Expr{stamp, rowTime()})
	}
	w.fail(err)
	// What was known of the rows' time, and the query's watermark, say nothing of the new one.
	r.Restamped, r.HasWatermark, r.RowWindow = true, false, nil
	for i := range r.Columns {
		r.Columns[i].Role = ""
	}
}

// omitWindowsAcrossEpoch leaves out the hopping windows that start before 1970 and end after it, in a topic
// for ksqlDB's consumers. ksqlDB never makes those, and Kafka Streams cannot read a key that has one.
func (q *selection) omitWindowsAcrossEpoch() error {
	if w := q.syntax.Window; !q.UpperCase || w == nil || w.Kind != window.Hopping || !q.aggregates() {
		return nil
	}
	var sides []*plan.Expr
	for i, operator := range []string{">=", "<="} {
		side, err := expr.Bind(operator, []*plan.Expr{q.ownBounds()[i], expr.Const(types.IntValue(types.Timestamp, 0))})
		if err != nil {
			return err
		}
		sides = append(sides, side)
	}
	either, err := expr.Bind("or", sides)
	q.having = []*plan.Expr{conjunction(append(q.having, either))}
	return err
}
