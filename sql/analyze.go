package sql

import (
	"github.com/chronos-sql/chronos/sql/ast"
)

// explainWithOptions reads what follows EXPLAIN.
func (p *parser) explainWithOptions() ast.Statement {
	if !p.acceptAnalyze() {
		return p.explain()
	}
	if p.peek().isName() {
		p.accept("query")
	}
	first := p.token
	explained := p.explain().(*ast.Explain)
	if _, selects := explained.Statement.(*ast.Select); !selects && explained.Statement != nil {
		p.fail(p.syntaxError(first).WithHint("EXPLAIN ANALYZE takes a SELECT, or the name of a running query. Create the query first."))
	}
	explained.Analyze = true
	return explained
}

func (p *parser) acceptAnalyze() bool {
	for _, word := range []string{"analyze", "analyse"} {
		if p.accept("( "+word+" )") || p.accept("( "+word+" true )") || p.accept("( "+word+" on )") {
			return true
		}
		// Alone, the word is a query's name.
		if next := p.peek(); next.kind != endToken && next.key != ";" && p.accept(word) {
			return true
		}
	}
	return false
}
