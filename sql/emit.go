package sql

import (
	"math"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/window"
)

var firings = map[string]ast.Firing{"accumulating": ast.Accumulating, "discarding": ast.Discarding, "retracting": ast.Retracting}

func (d *queryDesugarer) emitMode(pos sqlerr.Pos) {
	d.query.EmitPos = pos
	switch {
	case d.accept("changes"):
		d.query.Emit = ast.EmitChanges
	case d.accept("final"):
		d.query.Emit = ast.EmitFinal
	default:
		d.expected("CHANGES or FINAL")
	}
	options := d.token
	if d.sees("every") || d.sees("when") || d.sees("on") || d.sees("(") {
		trigger := d.anyTrigger(0)
		d.query.Trigger = &trigger
	}
	if firing, given := firings[d.token.key]; given {
		d.advance()
		d.query.Firing = firing
	}
	if d.query.Emit == ast.EmitFinal && d.token != options {
		d.fail(d.syntaxError(options).WithHint("EMIT FINAL emits each window once. For earlier results, write this after EMIT CHANGES."))
	}
}

func (p *parser) anyTrigger(depth int) ast.Trigger {
	return p.joinedTriggers(window.AnyOf, "or", func() ast.Trigger {
		return p.joinedTriggers(window.AllOf, "and", func() ast.Trigger { return p.trigger(depth) })
	})
}

func (p *parser) joinedTriggers(kind window.TriggerKind, word string, part func() ast.Trigger) ast.Trigger {
	t := ast.Trigger{Pos: p.here(), Kind: kind}
	for more := true; more; more = p.accept(word) {
		t.Of = append(t.Of, part())
	}
	if len(t.Of) == 1 {
		return t.Of[0]
	}
	return t
}

func (p *parser) trigger(depth int) ast.Trigger {
	t := ast.Trigger{Pos: p.here()}
	switch {
	case depth > MaxDepth:
		p.fail(tooDeep(t.Pos))
	case p.accept("("):
		t = p.anyTrigger(depth + 1)
		p.expect(")")
	case p.accept("on"):
		p.expect("watermark")
		t.Kind = window.OnWatermark
	case p.accept("when"):
		p.expect("(")
		t.Kind, t.Condition = window.When, p.scalar()
		p.expect(")")
	case !p.accept("every"):
		p.expected("EVERY, WHEN or ON WATERMARK")
	case p.peek().key == "rows" || p.peek().key == "row":
		t.Kind, t.N = window.EveryRows, p.integer(1, math.MaxInt64)
		p.advance()
	default:
		t.Kind, t.N = window.EveryPeriod, p.duration().Micros
	}
	return t
}
