package sql

import (
	"math"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// statementRules parses each statement but SELECT, from just after its first word.
var statementRules = map[string]func(*parser) ast.Statement{
	"create":     (*parser).create,
	"drop":       (*parser).drop,
	"insert":     (*parser).insert,
	"update":     (*parser).update,
	"delete":     (*parser).delete,
	"copy":       (*parser).copy,
	"show":       (*parser).show,
	"list":       (*parser).show,
	"print":      (*parser).print,
	"describe":   (*parser).describe,
	"explain":    (*parser).explainWithOptions,
	"set":        (*parser).set,
	"reset":      (*parser).reset,
	"unset":      (*parser).reset,
	"define":     (*parser).define,
	"undefine":   (*parser).undefine,
	"flush":      func(*parser) ast.Statement { return &ast.Flush{} },
	"pause":      func(p *parser) ast.Statement { return p.controlQuery(ast.Pause) },
	"resume":     func(p *parser) ast.Statement { return p.controlQuery(ast.Resume) },
	"terminate":  func(p *parser) ast.Statement { return p.controlQuery(ast.Terminate) },
	"alter":      (*parser).alter,
	"backup":     (*parser).backup,
	"declare":    (*parser).declare,
	"fetch":      (*parser).fetch,
	"close":      func(p *parser) ast.Statement { return &ast.Close{Cursor: p.nameOrAll()} },
	"begin":      (*parser).begin,
	"start":      (*parser).begin,
	"commit":     (*parser).commit,
	"end":        (*parser).commit,
	"rollback":   (*parser).rollback,
	"abort":      (*parser).rollback,
	"savepoint":  func(p *parser) ast.Statement { return &ast.Savepoint{Name: p.name()} },
	"release":    func(p *parser) ast.Statement { return &ast.Release{Name: p.savepointName()} },
	"deallocate": (*parser).deallocate,
	"prepare":    (*parser).prepare,
	"execute":    (*parser).execute,
	"unlisten":   (*parser).unlisten,
	"discard":    (*parser).discard,
}

var refusedStatements = []refusal{
	{"truncate", "TRUNCATE"},
	{"listen", "LISTEN (follow a stream with EMIT CHANGES)"},
	{"notify", "NOTIFY (INSERT into a stream)"},
	{"assert", "ASSERT"},
	{"run script", `RUN SCRIPT (write \i FILE)`},
	{"alter system", "ALTER SYSTEM"},
	{"show connectors", "SHOW CONNECTORS"},
	{"list connectors", "LIST CONNECTORS"},
}

func (p *parser) statement() ast.Statement {
	p.refuse(refusedStatements)
	if s := p.connectionStatement(); s != nil {
		return s
	}
	if p.sees("select") || p.sees("with") || p.sees("values") || p.sees("(") {
		return p.query()
	}
	if s := p.access(); s != nil {
		return s
	}
	rule, known := statementRules[p.token.key]
	if !known {
		p.fail(p.syntaxError(p.token))
		return nil
	}
	p.advance()
	return rule(p)
}

func (p *parser) insert() ast.Statement {
	p.expect("into")
	target, columns := p.relationName(), p.optionalColumnList()
	if !p.accept("values") {
		return &ast.InsertQuery{Target: target, Columns: columns, ID: p.queryID(), Query: p.query()}
	}
	return &ast.InsertValues{Target: target, Columns: columns, Rows: p.rows()}
}

// queryID reads the WITH clause of an INSERT, if it has one. As in ksqlDB, the id folds as an unquoted name does.
func (p *parser) queryID() (id ast.Name) {
	if !p.sees("with (") {
		return id
	}
	for _, property := range p.properties() {
		name := property.Name
		if !strings.EqualFold(name.Text, "query_id") || id.Text != "" {
			p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "property %.80s does not apply here", strings.ToUpper(name.Text)).At(name.Pos).
				WithHint("INSERT takes only QUERY_ID, once."))
		}
		id = ast.Name{Text: foldCase(property.Value, p.options.UpperCase), Pos: property.ValuePos}
		if id.Text == "" || len(id.Text) > MaxNameBytes || strings.Contains(id.Text, ".") {
			p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "QUERY_ID must be a name of 1 to %d bytes, with no dot", MaxNameBytes).At(id.Pos))
		}
	}
	return id
}

// rows reads the lists after VALUES.
func (p *parser) rows() (rows [][]ast.Expr) {
	values := &desugarer{parser: p}
	for width, more := 0, true; more; more = p.accept(",") {
		row := make([]ast.Expr, 0, width)
		p.list(func() { row = append(row, values.value()) })
		rows, width = append(rows, row), len(row)
	}
	p.refuse([]refusal{{"returning", "RETURNING"}, {"on conflict", "ON CONFLICT (an INSERT replaces the row that has its key)"}})
	return rows
}

func (p *parser) update() ast.Statement {
	s := &ast.Update{Target: p.relationName()}
	if !p.sees("set") {
		s.Alias = p.alias()
	}
	p.expect("set")
	for more := true; more; more = p.accept(",") {
		column := p.name()
		p.expect("=")
		s.Set = append(s.Set, ast.Assignment{Column: column, Value: p.scalar()})
	}
	s.Where = p.rowsChanged()
	return s
}

func (p *parser) delete() ast.Statement {
	p.expect("from")
	return &ast.Delete{Target: p.relationName(), Alias: p.alias(), Where: p.rowsChanged()}
}

// rowsChanged reads the end of an UPDATE or a DELETE.
func (p *parser) rowsChanged() (where ast.Expr) {
	if p.accept("where") {
		where = p.scalar()
	}
	p.refuse([]refusal{{"from", "UPDATE … FROM"}, {"returning", "RETURNING"}})
	return where
}

func (p *parser) describe() ast.Statement {
	next := p.peek()
	switch {
	case next.isName() && p.accept("function"):
		return &ast.Show{What: ast.Functions, Function: p.label()}
	case (p.sees("streams") || p.sees("tables")) && next.key != ".":
		return p.show()
	case next.isName() && next.key != "extended" && p.sees("connector"):
		p.unsupported("DESCRIBE CONNECTOR")
	}
	// Old releases of ksqlDB have EXTENDED first.
	s := &ast.Describe{Extended: next.isName() && p.accept("extended"), Name: p.relationName()}
	s.Extended = s.Extended || p.accept("extended")
	return s
}

func (p *parser) explain() ast.Statement {
	if next := p.peek(); p.token.isName() && (next.kind == endToken || next.key == ";" || next.key == ".") {
		return &ast.Explain{Query: p.relationName()}
	}
	p.refuse(refusedStatements)
	var explained ast.Statement
	first := p.token
	switch {
	case p.accept("create"):
		explained = p.create()
	case p.accept("insert"):
		explained = p.insert()
	default:
		explained = p.query()
	}
	switch explained.(type) {
	case *ast.Select, *ast.CreateAs, *ast.InsertQuery:
	default:
		p.fail(p.syntaxError(first).WithHint("EXPLAIN takes a statement with a SELECT, or the name of a running query."))
	}
	return &ast.Explain{Statement: explained}
}

func (p *parser) controlQuery(action ast.Action) ast.Statement {
	if p.peek().isName() {
		p.accept("query")
	}
	if p.accept("all") {
		return &ast.ControlQuery{Action: action}
	}
	return &ast.ControlQuery{Action: action, Query: p.relationName()}
}

func (p *parser) alter() ast.Statement {
	if p.sees("stream") || p.sees("table") {
		return p.alterRelation(p.advance().key == "table")
	}
	if !p.accept("query") {
		p.expected("QUERY, STREAM or TABLE")
	}
	return p.alterQuery()
}

func (p *parser) advanceWatermark(stream ast.Name) ast.Statement {
	s := &ast.AdvanceWatermark{Stream: stream}
	p.expect("advance watermark to")
	p.accept("timestamp", "timestamptz")
	pos := p.here()
	s.To = p.parseAs(types.Timestamp, p.stringValue(), pos)
	return s
}

func (p *parser) alterQuery() ast.Statement {
	query := p.relationName()
	if p.accept("accept") {
		p.expect("duplicates")
		return &ast.AcceptDuplicates{Query: query}
	}
	if p.accept("skip") {
		p.expect("record")
		return &ast.SkipRecord{Query: query}
	}
	if p.accept("cancel") {
		p.expect("replace")
		return &ast.CancelReplace{Query: query}
	}
	if !p.sees("reset") {
		p.expected("RESET TO, SKIP RECORD, ACCEPT DUPLICATES or CANCEL REPLACE")
	}
	p.expect("reset to")
	s := &ast.ResetQuery{Query: query}
	switch {
	case p.accept("earliest"):
		s.To = ast.ToEarliest
	case p.accept("latest"):
		s.To = ast.ToLatest
	case p.accept("timestamp"):
		pos := p.here()
		s.To, s.Value = ast.ToTimestamp, p.parseAs(types.Timestamp, p.stringValue(), pos)
	case p.accept("offset"):
		s.To, s.Value = ast.ToOffset, p.integer(0, math.MaxInt64)
	default:
		p.expected("EARLIEST, LATEST, TIMESTAMP or OFFSET")
	}
	if p.accept("partition") {
		if p.token.kind != numberToken && (p.token.kind != stringToken || p.token.text == "") {
			p.expected("a partition's number, or its name as a string")
		}
		s.Partition.Pos = p.here()
		s.Partition.Text = p.advance().text
	}
	if p.accept("of") {
		s.Source = p.relationName()
	}
	return s
}

// parseAs returns the microseconds of a timestamp or interval.
func (p *parser) parseAs(kind types.Kind, text string, pos sqlerr.Pos) int64 {
	value, err := types.Parse(types.Of(kind), text)
	if err != nil {
		p.fail(sqlerr.From(err).At(pos))
	}
	return value.Int
}

func (p *parser) backup() ast.Statement {
	p.expect("to")
	s := &ast.Backup{URL: p.stringValue()}
	if p.accept("every") {
		every := p.duration()
		if every.Micros == 0 {
			p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "the time between backups must be more than zero").At(every.Pos))
		}
		s.Every = every.Micros
		if p.accept("keep") {
			s.Keep = p.integer(1, math.MaxInt32)
		}
	}
	return s
}

func (p *parser) declare() ast.Statement {
	s := &ast.Declare{Cursor: p.name()}
	p.refuse([]refusal{{"scroll", "a SCROLL cursor"}, {"binary", "a BINARY cursor"}})
	p.accept("no scroll")
	p.expect("cursor")
	s.Hold = !p.accept("without hold") && p.accept("with hold")
	p.expect("for")
	s.Query = p.query()
	return s
}

var scrollDirections = wordSet("backward prior first last absolute relative -")

func (p *parser) fetch() ast.Statement {
	s := &ast.Fetch{Count: 1}
	// The last word is the cursor's name, whatever else it might mean.
	if p.peek().kind != endToken {
		if scrollDirections[p.token.key] {
			p.unsupported("fetching in any direction but forward")
		}
		p.accept("forward", "next")
	}
	if s.All = p.accept("all"); s.All {
		s.Count = 0
	} else if p.token.kind == numberToken {
		s.Count = p.integer(0, math.MaxInt64)
	}
	p.fetchTimeout(s)
	p.accept("from", "in")
	s.Cursor = p.name()
	if s.Timeout == nil {
		p.fetchTimeout(s)
	}
	return s
}

func (p *parser) fetchTimeout(s *ast.Fetch) {
	if p.accept("with") {
		p.expect("( timeout")
		p.accept("=")
		timeout := p.duration()
		s.Timeout = &timeout
		p.expect(")")
	}
}

var listings = map[string]ast.Listing{
	"streams": ast.Streams, "tables": ast.Tables, "queries": ast.Queries, "functions": ast.Functions,
	"views": ast.Views, "types": ast.Types, "backups": ast.Backups, "variables": ast.Variables, "all": ast.Settings, "properties": ast.Settings,
	"connections": ast.Connections,
}

func (p *parser) show() ast.Statement {
	if all := p.accept("all topics"); all || p.accept("topics") {
		return p.showTopics(all)
	}
	if what, known := listings[p.token.key]; known {
		// These listings say all that there is, with or without ksqlDB's word.
		if p.advance(); what == ast.Streams || what == ast.Tables || what == ast.Queries {
			p.accept("extended")
		}
		return &ast.Show{What: what}
	}
	return &ast.ShowSetting{Name: p.settingName()}
}

func (p *parser) settingName() ast.Name {
	pos := p.here()
	var parts []string
	switch {
	case p.accept("time zone"):
		parts = []string{"timezone"}
	case p.accept("transaction isolation level"):
		parts = []string{"transaction_isolation"}
	case p.accept("session authorization"):
		parts = []string{"session_authorization"}
	case p.token.kind == stringToken && p.token.text != "":
		parts = []string{p.advance().text}
	default:
		for more := true; more; more = p.accept(".") {
			parts = append(parts, p.label().Text)
		}
	}
	return ast.Name{Text: foldCase(strings.Join(parts, "."), false), Pos: pos}
}

func (p *parser) set() ast.Statement {
	if p.accept("transaction") {
		return p.setTransaction("transaction_read_only", true)
	}
	if p.accept("session characteristics as transaction") {
		return p.setTransaction("default_transaction_read_only", false)
	}
	local := !p.accept("session") && p.accept("local")
	if name := p.here(); p.peek().kind == stringToken && p.accept("names") {
		return &ast.Set{Local: local, Name: ast.Name{Text: "client_encoding", Pos: name}, ValuePos: p.here(), Value: p.stringValue()}
	}
	if name := p.here(); p.peek().kind == stringToken && p.accept("schema") {
		return &ast.Set{Local: local, Name: ast.Name{Text: "search_path", Pos: name}, ValuePos: p.here(), Value: p.stringValue()}
	}
	zone := p.sees("time zone")
	name := p.settingName()
	if !zone && !p.accept("=", "to") {
		p.expected(`"=" or TO`)
	}
	if p.accept("default") || zone && p.accept("local") {
		return &ast.Reset{Local: local, Name: name}
	}
	pos := p.here()
	if zone && p.accept("interval") {
		offset := p.stringValue()
		p.accept("hour to minute")
		return &ast.Set{Local: local, Name: name, Value: offset, ValuePos: pos}
	}
	var values []string
	for more := true; more; more = p.accept(",") {
		values = append(values, p.optionValue())
	}
	return &ast.Set{Local: local, Name: name, Value: strings.Join(values, ", "), ValuePos: pos}
}

func (p *parser) reset() ast.Statement {
	if p.accept("all") {
		return &ast.Reset{}
	}
	return &ast.Reset{Name: p.settingName()}
}
