package planner

import (
	"cmp"

	"github.com/chronos-sql/chronos/planner/plan"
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
)

func (q *selection) bindWindow() error {
	w := q.syntax.Window
	if w == nil {
		return nil
	}
	if q.relation == nil || q.relation.Kind != plan.Stream {
		return sqlerr.New(sqlerr.WindowingError, "WINDOW needs a stream in FROM").At(w.Pos)
	}
	advance := cmp.Or(w.Advance, &w.Size)
	if err := cmp.Or(checkLength(&w.Size, "a window's size or gap", types.Millisecond), checkLength(advance, "ADVANCE BY", types.Millisecond),
		checkLength(w.Grace, "GRACE PERIOD", 0), checkLength(w.Retention, "RETENTION", types.Millisecond)); err != nil {
		return err
	}
	size := w.Size.Micros
	if advance.Micros > size {
		return sqlerr.New(sqlerr.InvalidParameterValue, "ADVANCE BY must not be more than SIZE").At(advance.Pos).
			WithHint("Rows between the windows would be counted nowhere. Are the two swapped?")
	}
	if overlap := (size + advance.Micros - 1) / advance.Micros; overlap > window.MaxOverlap {
		return sqlerr.New(sqlerr.LimitExceeded, "a row would fall in %d windows, and the limit is %d", overlap, window.MaxOverlap).
			At(advance.Pos).WithHint("Make ADVANCE BY longer.")
	}
	q.window = &window.Spec{Kind: w.Kind, Size: size, Advance: advance.Micros, Grace: q.grace()}
	if w.Kind == window.Session {
		q.window.Gap, q.window.Size, q.window.Advance = size, 0, 0
	}
	if w.Retention != nil {
		return checkRetention(*w.Retention, q.window)
	}
	return nil
}

func (q *selection) grace() int64 {
	switch w := q.syntax.Window; {
	case w.Grace != nil:
		return w.Grace.Micros
	case !q.push || q.relation.HasWatermark:
		return 0
	case q.emit == ast.EmitFinal:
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
