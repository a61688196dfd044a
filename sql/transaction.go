package sql

import "github.com/chronos-sql/chronos/sql/ast"

var (
	// keptModes ask for no more isolation than there is.
	keptModes   = []string{"isolation level read committed", "isolation level read uncommitted", "deferrable", "not deferrable"}
	strongModes = []string{"isolation level serializable", "isolation level repeatable read"}
)

// transactionModes reads a list of modes, and refuses one that asks for more than READ COMMITTED.
// It returns whether they say READ ONLY, as in ast.Begin.
func (p *parser) transactionModes(required bool) (readOnly string) {
	for {
		switch pos := p.here(); {
		case p.accept(strongModes...):
			p.fail(notSupported("this isolation level", pos).WithHint("Each statement runs at READ COMMITTED."))
		case p.accept("read only"):
			readOnly = "on"
		case p.accept("read write"):
			readOnly = "off"
		case !p.accept(keptModes...):
			if required {
				p.expected("a transaction mode")
			}
			return readOnly
		}
		required = p.accept(",")
	}
}

// setTransaction reads modes as a change of the setting that says whether transactions only read.
func (p *parser) setTransaction(setting string, local bool) ast.Statement {
	pos := p.here()
	if readOnly := p.transactionModes(true); readOnly != "" {
		return &ast.Set{Local: local, Name: ast.Name{Text: setting, Pos: pos}, Value: readOnly, ValuePos: pos}
	}
	return &ast.Set{Name: ast.Name{Text: "transaction_isolation", Pos: pos}, Value: "read committed", ValuePos: pos}
}

func (p *parser) begin() ast.Statement {
	p.accept("work", "transaction")
	return &ast.Begin{ReadOnly: p.transactionModes(false)}
}

func (p *parser) commit() ast.Statement {
	p.accept("work", "transaction")
	return &ast.Commit{}
}

func (p *parser) rollback() ast.Statement {
	p.accept("work", "transaction")
	if p.accept("to") {
		return &ast.Rollback{To: p.savepointName()}
	}
	return &ast.Rollback{}
}

func (p *parser) savepointName() ast.Name {
	if p.peek().isName() {
		p.accept("savepoint")
	}
	return p.name()
}
