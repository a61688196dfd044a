package sql

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/window"
)

func (d *queryDesugarer) window(pos sqlerr.Pos) {
	w := &ast.Window{Pos: pos}
	var required []string
	optional := []string{"grace period", "retention", "offset", "time zone"}
	// ksqlDB lets a window have a name, which nothing can refer to.
	if next := d.peek().key; d.token.isName() && (next == "tumbling" || next == "hopping" || next == "session") {
		d.advance()
	}
	switch {
	case d.accept("tumbling"):
		w.Kind, required = window.Tumbling, []string{"size"}
	case d.accept("hopping"):
		w.Kind, required = window.Hopping, []string{"size", "advance by"}
	case d.accept("session"):
		w.Kind, optional = window.Session, []string{"grace period", "retention", "max duration"}
	default:
		d.expected("TUMBLING, HOPPING or SESSION")
	}
	unused := slices.Concat(required, optional)
	if d.expect("("); w.Kind == window.Session {
		w.Size = d.duration()
	} else {
		unused = d.windowOption(w, unused)
	}
	for d.accept(",") {
		unused = d.windowOption(w, unused)
	}
	if len(unused) > 0 && slices.Contains(required, unused[0]) {
		d.expected("a comma, " + strings.ToUpper(unused[0]) + " and a length of time")
	}
	if !d.accept(")") {
		d.expected(`"," or ")"`)
	}
	d.query.Window = w
}

// windowOption reads one of the unused options, and returns the others.
func (p *parser) windowOption(w *ast.Window, unused []string) []string {
	i := slices.IndexFunc(unused, p.sees)
	if i < 0 {
		p.expected("one of this window's remaining options: " + strings.ToUpper(strings.Join(unused, ", ")))
		return unused
	}
	switch p.accept(unused[i]); unused[i] {
	case "size":
		w.Size = p.duration()
	case "advance by":
		w.Advance = new(p.duration())
	case "grace period":
		w.Grace = new(p.duration())
	case "retention":
		w.Retention = new(p.duration())
	case "max duration":
		w.MaxDuration = new(p.duration())
	case "offset":
		w.Offset = new(p.signedDuration())
	case "time zone":
		if w.Zone.Pos = p.here(); p.token.text == "" {
			p.expected("a zone's name, such as 'Europe/Berlin'")
		}
		w.Zone.Text = p.stringValue()
	}
	return slices.Delete(unused, i, i+1)
}
