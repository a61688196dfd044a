package planner

import (
	"math"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// boundByTime works out when the rows of two streams can be forgotten, and how late they may come.
func (j *joining) boundByTime() error {
	for i := range j.sides {
		if err := j.boundSide(i); err != nil {
			return err
		}
	}
	// A padded row must not wait for ever. With no bounds it is given at once, and withdrawn.
	if slices.ContainsFunc(j.sides[:], func(s *joinSide) bool { return s.Preserved && s.Until == nil }) {
		for _, s := range j.sides {
			s.Until, s.Time, s.reaches = nil, nil, false
		}
	}
	for i, s := range j.sides {
		if s.Time != nil {
			s.lateness = j.lateness(s, j.sides[1-i])
			if s.Grace = s.lateness; s.windows != nil {
				s.Grace += windowSlack
			}
		}
	}
	for i, s := range j.sides {
		if j.spec.Holdback = max(j.spec.Holdback, s.lateness); s.Preserved {
			j.holdBackFor(s, j.sides[1-i])
		}
	}
	return nil
}

func (j *joining) isBounded() bool { return j.sides[left].Until != nil || j.sides[right].Until != nil }

// holdBackFor keeps the watermark behind the time of every row of s that is still held, if it can.
func (j *joining) holdBackFor(s, other *joinSide) {
	if s.reaches {
		j.spec.Holdback = max(j.spec.Holdback, s.reach+other.lateness)
	}
}

// boundSide finds a side's Until among the comparisons that put a limit on the other's time. The nearest constant one is best.
func (j *joining) boundSide(side int) error {
	s, other := j.sides[side], j.sides[1-side]
	for _, c := range j.comparisons {
		if operator := [2]string{c.operator, mirrored[c.operator]}[side]; operator[0] == '<' || !other.timed {
			continue
		}
		time, offset := other.instant(c.operands[1-side])
		if time == nil || other.Time != nil && !expr.Equal(time, other.Time) {
			continue
		}
		limit, ahead := splitOffset(c.operands[side])
		if limit.Type.Kind == types.BigInt {
			ahead += types.Millisecond - 1
		}
		own, distance := s.instant(limit)
		reach, reaches := distance+ahead-offset, own != nil && s.timed
		if s.Until != nil && (!reaches || s.reaches && s.reach <= reach) {
			continue
		}
		until, err := asTimestamp(limit)
		if err == nil {
			until, err = earlier(until, offset-ahead)
		}
		if err != nil {
			return err
		}
		s.Until, s.reach, s.reaches, other.Time = until, reach, reaches, time
		s.reachFrom = own
	}
	return nil
}

// instant returns a time that the side's watermark applies to and how far e is ahead of it, or nil if there is none.
func (s *joinSide) instant(e *plan.Expr) (time *plan.Expr, offset int64) {
	base, offset := splitOffset(e)
	if kind := base.Type.Kind; kind != types.Timestamp && kind != types.BigInt {
		return nil, 0
	}
	switch role, w := s.roleOf(base), s.windows; {
	case role == plan.EventTime:
		return rowTime(), offset
	case role == plan.WindowEnd:
		return rowTime(), offset + window.TimeBeforeEnd
	case role == plan.WindowStart && w != nil && w.Zone == "" && (w.Kind == window.Tumbling || w.Kind == window.Hopping):
		return rowTime(), offset + window.TimeBeforeEnd - w.Size
	case base.Func == epochMillisFunc && len(base.Args) == 1:
		base = base.Args[0]
	}
	if base.Type.Kind != types.Timestamp || s.timingOf(base, false) == never {
		return nil, 0
	}
	return base, offset
}

// splitOffset takes the constants off a sum of a timestamp and intervals, or of epoch milliseconds.
func splitOffset(e *plan.Expr) (base *plan.Expr, micros int64) {
	if e.Func != "+" && e.Func != "-" || len(e.Args) != 2 {
		return e, 0
	}
	rest, constant := e.Args[0], e.Args[1]
	if e.Func == "+" && rest.Kind == plan.Constant {
		rest, constant = constant, rest
	}
	unit := map[[2]types.Kind]int64{
		{types.Timestamp, types.Interval}: 1, {types.BigInt, types.BigInt}: types.Millisecond, {types.BigInt, types.Int}: types.Millisecond,
	}[[2]types.Kind{rest.Type.Kind, constant.Type.Kind}]
	if unit == 0 || constant.Kind != plan.Constant || constant.Value.Null {
		return e, 0
	}
	if e.Func == "-" {
		unit = -unit
	}
	base, micros = splitOffset(rest)
	if total := float64(micros) + float64(constant.Value.Int)*float64(unit); math.Abs(total) > window.MaxLength {
		return e, 0
	}
	return base, micros + constant.Value.Int*unit
}

// lateness returns how far behind the watermark a side's rows may come.
func (j *joining) lateness(s, other *joinSide) (grace int64) {
	within := j.tree.syntax.Join.Within
	switch {
	case s.windows != nil:
		return s.windows.Grace
	case s.settled:
		return 0
	case within != nil && within.Grace != nil:
		grace = within.Grace.Micros
	case s.hasWatermark():
	case j.isOuter() || j.isFinal():
		grace = defaultFinalGrace
	case s.reaches && other.reaches:
		grace = max(defaultChangesLife-max(s.reach+other.reach, 0), 0)
	default:
		grace = defaultChangesLife
	}
	// A row is of use until its own reach has passed, unless the rows that it would meet have been padded by then.
	if s.reaches && !other.Preserved {
		grace += max(s.reach, 0)
	}
	return grace
}

// sharedBounds returns where a window's start and end are among the keys, or nil unless both sides are joined on theirs.
func (j *joining) sharedBounds() (positions []int) {
	first, second := j.sides[left], j.sides[right]
	for _, role := range boundRoles {
		for i := range first.Keys {
			if first.roleOf(first.Keys[i]) == role && second.roleOf(second.Keys[i]) == role {
				positions = append(positions, i)
				break
			}
		}
	}
	if len(positions) < len(boundRoles) || first.windows == nil {
		return nil
	}
	return positions
}

// pairedTimes describes the time of a join that only appends.
func (j *joining) pairedTimes() chronology {
	c := chronology{timed: true, watermarked: true, settled: true, offer: j.offerSide}
	for _, s := range j.sides {
		c.timed = c.timed && s.timed && (!j.push || !s.Preserved || s.reaches)
		c.watermarked = c.watermarked && (s.Time != nil || s.hasWatermark())
		c.settled = c.settled && (s.Time != nil || s.settled)
	}
	bounds := j.sharedBounds()
	if bounds == nil {
		return c
	}
	closed := *j.sides[left].windows
	closed.Grace, c.windows = 0, &closed
	for i, s := range j.sides {
		if !j.sides[1-i].Preserved {
			c.roles = append(c.roles, s.shiftedTimes().roles...)
		}
	}
	for i, position := range bounds {
		if either, err := j.eitherKey(position); err == nil {
			c.roles = append(c.roles, role{either, boundRoles[i]})
		}
	}
	return c
}

// offerSide lets one side's time be that of the pairs, by holding the watermark back for as long as its rows are kept.
func (j *joining) offerSide(e *plan.Expr, _ bool) timing {
	if !j.push && e.Type.Kind == types.Timestamp {
		return byRetime
	}
	for i, s := range j.sides {
		other := j.sides[1-i]
		own, ok := s.own(e)
		if !ok || other.Preserved || j.push && !s.reaches {
			continue
		}
		if s.roleOf(own) == plan.EventTime || s.reaches && expr.Equal(own, s.reachFrom) {
			j.holdBackFor(s, other)
			return byRetime
		}
	}
	return never
}
