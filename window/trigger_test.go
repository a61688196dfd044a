package window

import "testing"

var (
	everyTen  = Trigger{Kind: EveryPeriod, N: 10}
	threeRows = Trigger{Kind: EveryRows, N: 3}
	atEnd     = Trigger{Kind: OnWatermark}
	lastWhen  = Trigger{Kind: When, N: MaxConditions - 1}
	nested    = Trigger{Kind: AnyOf, Of: []Trigger{
		atEnd, {Kind: AllOf, Of: []Trigger{everyTen, threeRows}}, {Kind: AllOf, Of: []Trigger{lastWhen, {Kind: EveryPeriod, N: 25}}},
	}}
)

func TestDue(t *testing.T) {
	for _, c := range []struct {
		trigger Trigger
		facts   Facts
		want    bool
	}{
		{everyTen, Facts{Rows: 1, Since: 10, Now: 19}, false},
		{everyTen, Facts{Rows: 1, Since: 19, Now: 20}, true},
		{everyTen, Facts{Rows: 1, Since: -1, Now: 0}, true},
		{everyTen, Facts{Rows: 1, Since: 20, Now: 5}, false},
		{everyTen, Facts{Now: 100}, false},
		{threeRows, Facts{Rows: 2}, false},
		{threeRows, Facts{Rows: 3}, true},
		{atEnd, Facts{Rows: 9}, false},
		{atEnd, Facts{Ended: true}, true},
		{lastWhen, Facts{Conditions: 1<<63 - 1}, false},
		{lastWhen, Facts{Conditions: 1 << 63}, true},
		{nested, Facts{Rows: 3, Now: 9}, false},
		{nested, Facts{Rows: 2, Now: 30}, false},
		{nested, Facts{Rows: 3, Now: 10}, true},
		{nested, Facts{Rows: 1, Now: 25, Conditions: 1 << 63}, true},
		{nested, Facts{Ended: true}, true},
	} {
		if got := c.trigger.Due(&c.facts); got != c.want {
			t.Errorf("%+v given %+v: due = %t", c.trigger, c.facts, got)
		}
	}
}

func TestHasLooksInsideParts(t *testing.T) {
	if !nested.Has(When) || !atEnd.Has(OnWatermark) || nested.Of[1].Has(OnWatermark) {
		t.Error("Has disagrees with the triggers' parts")
	}
}

func TestNextTick(t *testing.T) {
	for _, c := range []struct {
		trigger          Trigger
		now, limit, want int64
	}{
		{everyTen, 10, 99, 20}, {everyTen, -1, 99, 0}, {everyTen, 10, 15, 15},
		{threeRows, 10, 99, 99}, {nested, 20, 99, 25}, {nested, 25, 99, 30},
	} {
		if got := c.trigger.NextTick(c.now, c.limit); got != c.want {
			t.Errorf("%+v after %d ticks at %d, want %d", c.trigger, c.now, got, c.want)
		}
	}
}
