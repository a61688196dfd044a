package planner

import (
	"cmp"
	"math"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// Where a stream declares no watermark, the default grace is all the disorder that a window allows.
const (
	defaultFinalGrace = 5 * types.Second
	// defaultChangesLife is how long after its start a window takes rows, as in ksqlDB.
	defaultChangesLife = types.Day
	// windowSlack is how far the watermark can be past a window_time while the window is still open.
	windowSlack = window.TimeBeforeEnd - 1
)

// bindWindow binds the WINDOW clause or the table function.
func (q *selection) bindWindow() error {
	w := q.syntax.Window
	var function *ast.WindowFunction
	if from := q.syntax.From; from != nil && from.Function != nil {
		if w != nil {
			return sqlerr.New(sqlerr.WindowingError, "a query cannot have both WINDOW and a window table function").At(w.Pos).
				WithHint("For windows over windows, put the first in a subquery.")
		}
		function, w = from.Function, &from.Function.Window
	}
	switch {
	case w == nil:
		return nil
	case !q.timed:
		return sqlerr.New(sqlerr.WindowingError, "a window needs rows that have an event time").At(w.Pos).
			WithHint("Read a stream, or the result of another window.")
	case w.Retention != nil && q.depth > 0:
		return sqlerr.New(sqlerr.InvalidDefinition, "RETENTION does not apply to a subquery").At(w.Retention.Pos).
			WithHint("Set it in the WITH of the relation that is created.")
	case function != nil:
		if err := q.bindDescriptor(function.Time); err != nil {
			return err
		}
	}
	spec, err := windowSpec(w)
	if err != nil {
		return err
	}
	spec.Grace = q.grace(w)
	q.window, q.perRowWindow = spec, function != nil
	if w.Retention != nil {
		err = checkRetention(*w.Retention, spec)
	}
	return cmp.Or(err, q.timeTablesByWindow())
}

// windowSpec checks a window's options, and returns all but its grace.
func windowSpec(w *ast.Window) (*window.Spec, error) {
	if err := cmp.Or(checkLength(&w.Size, "a window's size or gap", types.Millisecond),
		checkLength(w.Advance, "a window's advance", types.Millisecond), checkLength(w.MaxDuration, "MAX DURATION", types.Millisecond),
		checkLength(w.Offset, "a window's offset", math.MinInt64),
		checkLength(w.Grace, "GRACE PERIOD", 0), checkLength(w.Retention, "RETENTION", types.Millisecond)); err != nil {
		return nil, err
	}
	none := &ast.Duration{}
	if w.Kind == window.Session {
		return &window.Spec{Kind: w.Kind, Gap: w.Size.Micros, MaxDuration: cmp.Or(w.MaxDuration, none).Micros}, nil
	}
	advance := cmp.Or(w.Advance, &w.Size)
	spec := &window.Spec{Kind: w.Kind, Size: w.Size.Micros, Advance: advance.Micros, Zone: w.Zone.Text}
	if err := checkAdvance(spec, advance.Pos); err != nil {
		return nil, err
	}
	period := spec.Advance
	if w.Kind == window.Cumulating {
		period = spec.Size
	}
	spec.Offset = (cmp.Or(w.Offset, none).Micros%period + period) % period
	if _, err := window.NewGrid(*spec); err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%v", err).At(w.Zone.Pos).
			WithHint("Give a name such as 'Europe/Berlin'. For a fixed distance from UTC, use OFFSET.")
	}
	return spec, nil
}

func checkAdvance(spec *window.Spec, pos sqlerr.Pos) error {
	switch overlap := (spec.Size + spec.Advance - 1) / spec.Advance; {
	case spec.Kind == window.Cumulating && spec.Size%spec.Advance != 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "a cumulating window's size must be a multiple of its step").At(pos).
			WithHint("The step comes first, then the size.")
	case spec.Advance > spec.Size:
		return sqlerr.New(sqlerr.InvalidParameterValue, "a window must not advance by more than its SIZE").At(pos).
			WithHint("Rows between the windows would be counted nowhere. Are the two swapped?")
	case overlap > window.MaxOverlap:
		return sqlerr.New(sqlerr.LimitExceeded, "a row would fall in %d windows, and the limit is %d", overlap, window.MaxOverlap).
			At(pos).WithHint("Make the advance longer.")
	}
	return nil
}

func (q *selection) grace(w *ast.Window) int64 {
	switch {
	case w.Grace != nil:
		return w.Grace.Micros
	case !q.push || q.byClock():
		return 0
	case q.windows != nil:
		return q.windows.Grace
	case q.watermarked:
		return 0
	case q.emit == ast.EmitFinal || q.isFinal():
		return defaultFinalGrace
	default:
		return max(defaultChangesLife-w.Size.Micros, 0)
	}
}

// checkLength checks a length of time, if it was given.
func checkLength(d *ast.Duration, what string, least int64) error {
	var problem string
	switch {
	case d == nil:
		return nil
	case d.Micros%types.Millisecond != 0:
		problem = "must be a whole number of milliseconds"
	case d.Micros < least:
		problem = "must be more than zero"
	case d.Micros > window.MaxLength:
		problem = "must be at most " + formatDuration(window.MaxLength)
	default:
		return nil
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s %s", what, problem).At(d.Pos)
}

// checkRetention refuses to expire a window that can still change.
func checkRetention(retention ast.Duration, spec *window.Spec) error {
	if size := spec.Size + spec.Gap; retention.Micros < size+spec.Grace {
		return sqlerr.New(sqlerr.InvalidParameterValue, "RETENTION must be at least the window's size plus its grace period").
			At(retention.Pos).WithDetail("The size is %s and the grace period is %s.", formatDuration(size), formatDuration(spec.Grace)).
			WithHint("Raise RETENTION, or give a shorter GRACE PERIOD.")
	}
	return nil
}
