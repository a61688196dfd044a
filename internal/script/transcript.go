package script

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	testMemory = 256 << 20
	// maxTestRows bounds one result in a transcript.
	maxTestRows = 100_000
)

// transcript is a golden test's script with its output after each statement.
type transcript struct {
	script *Source
	paths  relativizer
	clock  *clock
	config engine.Config

	// The engine starts at the first statement, so that the clock can be set freely before it.
	engine  *engine.Engine
	session *engine.Session
	// pushCursors holds the names of the cursors that a FETCH could wait on for ever.
	pushCursors map[string]bool
	// unsettled is what the last flush failed with, and reported what the last step's did.
	unsettled, reported error

	text []byte
	// echoed is how much of the script is in text.
	echoed int
	// rows is the current step's result as it will be shown.
	rows []byte

	mu      sync.Mutex
	notices []notice
}

type notice struct{ query, text string }

// Transcribe runs a golden test's script on a fresh engine, whose configuration it first passes to configure.
// Errors of the script are part of the transcript.
func Transcribe(ctx context.Context, path string, configure func(*engine.Config)) (text string, err error) {
	path = absolute(path)
	t := &transcript{paths: relativizer{folder: filepath.Dir(path)}, clock: newClock(), pushCursors: map[string]bool{}}
	if t.script, err = loadPortable(path); err != nil {
		return "", err
	}
	t.config = engine.Config{
		DataDir: "/chronos-test-data", FS: vfs.NewMem(), Files: file.AnywhereFrom(t.paths.folder), Offline: true, InTurns: true,
		MemoryLimit: testMemory, Parallelism: 1, Now: t.clock.now, Notify: t.notify, Log: slog.New(slog.DiscardHandler), Version: "test",
	}
	configure(&t.config)
	defer func() { err = errors.Join(err, t.stop()) }()
	for s, err := range t.script.steps(t.paths.load) {
		if err := t.take(ctx, s, err); err != nil {
			return "", err
		}
	}
	t.echo(len(t.script.Text))
	return strings.ReplaceAll(string(t.text), "\r\n", "\n"), nil
}

// take does a step, unless reading it failed, and writes it down. It fails only if the test cannot go on.
func (t *transcript) take(ctx context.Context, s *step, failure error) error {
	name, argument := s.directive()
	switch {
	case failure != nil:
	case name == clockDirective:
		failure = t.clock.move(argument, t.engine == nil)
	case name == restartDirective:
		if err := t.restart(); err != nil {
			return s.fail(err)
		}
	case s.Directive:
		failure = checkIsInclude(s)
	default:
		if t.engine == nil {
			if err := t.restart(); err != nil {
				return s.fail(err)
			}
		}
		if failure = t.execute(ctx, s); failure != nil {
			t.session.Fail()
		}
	}
	t.settle(ctx)
	if ctx.Err() != nil {
		return s.fail(sqlerr.New(sqlerr.QueryCanceled, "%v", context.Cause(ctx)))
	}
	t.write(s, failure, t.newFailure())
	return nil
}

func (t *transcript) restart() (err error) {
	if err := t.stop(); err != nil {
		return err
	}
	if t.engine, err = engine.Open(t.config); err == nil {
		t.session = t.engine.NewSession(sessionOptions(t.notify, true))
	}
	return err
}

func (t *transcript) stop() error {
	if t.engine == nil {
		return nil
	}
	t.session.Close()
	err := t.engine.Close()
	t.engine, t.session = nil, nil
	return err
}

// settle waits for every query to process all input, and to see the clock.
// Its session is not the script's, so that the notices of skipped queries go nowhere.
func (t *transcript) settle(ctx context.Context) {
	if t.engine == nil {
		return
	}
	quiet := t.engine.NewSession(engine.SessionOptions{})
	defer quiet.Close()
	t.unsettled = quiet.Flush(ctx)
}

// newFailure returns the failure of a query the first time that settle meets it.
func (t *transcript) newFailure() error {
	previous := t.reported
	if t.reported = t.unsettled; previous != nil && t.unsettled != nil && previous.Error() == t.unsettled.Error() {
		return nil
	}
	return t.unsettled
}

func (t *transcript) execute(ctx context.Context, s *step) error {
	statement, err := t.session.Parse(s.Statement)
	if err != nil {
		return err
	}
	if isCopyFrom(statement) {
		_, err := copyFrom(ctx, t.session, s, statement)
		return err
	}
	t.paths.noteStatement(statement.AST)
	if fetch, ok := statement.AST.(*ast.Fetch); ok && t.pushCursors[fetch.Cursor.Text] {
		hurried := *fetch
		hurried.Timeout = &ast.Duration{}
		statement.AST = &hurried
	}
	result, err := executeToPrint(ctx, t.session, statement)
	if err != nil {
		return err
	}
	defer result.Close()
	if declare, ok := statement.AST.(*ast.Declare); ok {
		t.pushCursors[declare.Cursor.Text] = declare.Query.Emit != ast.NoEmit
	}
	if result.Columns == nil {
		return nil
	}
	p, err := newPrinter(Table, statement, result.Columns, false)
	if err != nil {
		return err
	}
	t.rows = p.begin(t.rows)
	err = t.print(ctx, result, p)
	t.rows = p.end(t.rows, err == nil)
	return err
}

// print reads a result to its end or, if it is live, until it has caught up with the standing clock.
func (t *transcript) print(ctx context.Context, result *engine.Result, p printer) error {
	rows, settledAt := 0, -1
	use := func(b *batch.Batch) (err error) {
		if rows += len(b.Sel); rows > maxTestRows {
			return sqlerr.New(sqlerr.LimitExceeded, "a test's result has over %d rows", maxTestRows).WithHint("Add a LIMIT.")
		}
		t.rows, err = p.add(t.rows, t.paths.batch(b))
		return err
	}
	if !result.Live {
		return result.Each(ctx, nil, use)
	}
	// A flush skips a query whose rows have piled up, so only one that brings no more rows is the last.
	for ctx.Err() == nil {
		b, err := result.Poll()
		switch {
		case b != nil:
			err = use(b)
		case errors.Is(err, io.EOF), err == nil && settledAt == rows:
			return nil
		case err == nil:
			t.settle(ctx)
			settledAt = rows
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (t *transcript) notify(query string, n *sqlerr.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notices = append(t.notices, notice{query, DescribeNotice(query, n)})
}

// write adds a step and what came of it.
func (t *transcript) write(s *step, failures ...error) {
	own := s.source == t.script
	if own {
		s.endLine()
		t.echo(s.end)
	}
	t.text, t.rows = append(t.text, t.rows...), t.rows[:0]
	t.mu.Lock()
	defer t.mu.Unlock()
	slices.SortStableFunc(t.notices, func(a, b notice) int { return strings.Compare(a.query, b.query) })
	for _, n := range t.notices {
		t.say(n.text)
	}
	t.notices = nil
	for _, failure := range failures {
		switch {
		case failure == nil:
		case own:
			t.say(s.fail(failure).unplaced())
		default:
			t.say(s.fail(failure).Error())
		}
	}
}

func (t *transcript) say(message string) { t.text = append(t.text, t.paths.text(message)+"\n"...) }

// echo copies the script up to an offset, as whole lines.
func (t *transcript) echo(end int) {
	text := t.script.Text[t.echoed:end]
	if t.echoed > 0 && t.script.Text[t.echoed-1] != '\n' {
		text = strings.TrimLeft(text, " \t")
	}
	if text != "" {
		t.text = append(t.text, strings.TrimSuffix(text, "\n")+"\n"...)
	}
	t.echoed = end
}
