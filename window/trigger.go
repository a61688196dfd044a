package window

import (
	"slices"

	"github.com/chronos-sql/chronos/sql/types"
)

// TriggerKind is one reason to emit a group, or a way to combine reasons. The numbers are stored.
type TriggerKind uint8

// The kinds of trigger.
const (
	EveryPeriod TriggerKind = iota + 1 // at each multiple of N on the wall clock
	EveryRows                          // once N rows have come since the last firing
	When                               // while condition number N holds of the result row
	OnWatermark                        // once the watermark has reached the window's end
	AnyOf
	AllOf
)

// Trigger says when a group's pending changes are emitted.
type Trigger struct {
	Kind TriggerKind
	N    int64     `json:",omitempty"`
	Of   []Trigger `json:",omitempty"`
}

// MaxConditions is the most When parts in one trigger.
const MaxConditions = 64

// Facts is what a trigger asks of a group.
type Facts struct {
	// Rows have come since the last firing, the first of them at wall-clock time Since.
	Rows, Since int64
	Now         int64
	Ended       bool
	// Conditions has bit N set if condition N holds.
	Conditions uint64
}

// Due reports whether the group should be emitted.
func (t *Trigger) Due(f *Facts) bool {
	switch t.Kind {
	case EveryPeriod:
		return f.Rows > 0 && types.FloorDiv(f.Now, t.N) > types.FloorDiv(f.Since, t.N)
	case EveryRows:
		return f.Rows >= t.N
	case When:
		return f.Conditions>>t.N&1 == 1
	case OnWatermark:
		return f.Ended
	}
	decisive := t.Kind == AnyOf
	for i := range t.Of {
		if t.Of[i].Due(f) == decisive {
			return decisive
		}
	}
	return !decisive
}

// Has reports whether any part of the trigger is of the given kind.
func (t *Trigger) Has(kind TriggerKind) bool {
	return t.Kind == kind || slices.ContainsFunc(t.Of, func(part Trigger) bool { return part.Has(kind) })
}

// NextTick returns the first wall-clock time after now at which a period ends, or limit if that is sooner.
func (t *Trigger) NextTick(now, limit int64) int64 {
	if t.Kind == EveryPeriod {
		return min(limit, (types.FloorDiv(now, t.N)+1)*t.N)
	}
	for i := range t.Of {
		limit = t.Of[i].NextTick(now, limit)
	}
	return limit
}
