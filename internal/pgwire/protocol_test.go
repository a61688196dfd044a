package pgwire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

type (
	parse    = pgproto3.Parse
	bind     = pgproto3.Bind
	describe = pgproto3.Describe
	execute  = pgproto3.Execute
)

var (
	syncMessage  = &pgproto3.Sync{}
	flushMessage = &pgproto3.Flush{}
)

const pushQuery = "SELECT n FROM s EMIT CHANGES"

func TestSimpleQuery(t *testing.T) {
	w := newFixture(t).login("")
	w.query(" ; -- nothing").expect("EmptyQueryResponse", "ready I")
	w.query("SELECT 1; SELECT 1/0; SELECT 3").skipTo("SELECT 1")
	w.skipTo("ERROR 22012")
	w.expect("ready I")
	w.query("SELECT 1; SELEC 2").expect("ERROR 42601", "ready I")
	w.query("COMMIT").expect("WARNING 25P01", "COMMIT", "ready I")
	w.query("BEGIN; SELECT nope").expect("BEGIN", "ERROR 42703", "ready E")
	w.query("SELECT 1").expect("ERROR 25P02", "ready E")
	w.query("ROLLBACK").expect("ROLLBACK", "ready I")
	w.send(&pgproto3.FunctionCall{}).expect("ERROR 0A000", "ready I")
}

func TestNamedStatements(t *testing.T) {
	w := newFixture(t).login("")
	run := &bind{PreparedStatement: "q", Parameters: [][]byte{{0, 41}}, ParameterFormatCodes: []int16{1}}
	named := &parse{Name: "q", Query: "SELECT $1 + 1", ParameterOIDs: []uint32{pgtype.Int2OID}}
	w.send(named, &describe{ObjectType: 'S', Name: "q"}, flushMessage).expect("ParseComplete", "ParameterDescription", "RowDescription")
	w.send(run, &execute{}, &execute{}, syncMessage).expect("BindComplete", "[42]", "SELECT 1", "SELECT 0", "ready I")
	w.send(&parse{}, &bind{}, &describe{ObjectType: 'P'}, &execute{}, syncMessage).
		expect("ParseComplete", "BindComplete", "NoData", "EmptyQueryResponse", "ready I")

	for _, c := range []struct {
		message pgproto3.FrontendMessage
		want    string
	}{
		{named, "42P05"},
		{&parse{Query: "SELECT 1; SELECT 2"}, "42601"},
		{&parse{Query: "SELECT $1", ParameterOIDs: []uint32{pgtype.PointOID}}, "0A000"},
		{&bind{PreparedStatement: "other"}, "26000"},
		{&bind{PreparedStatement: "q"}, "08P01"},
		{&bind{PreparedStatement: "q", Parameters: [][]byte{{'x'}}}, "22P02"},
		{&bind{PreparedStatement: "q", Parameters: [][]byte{{1}}, ParameterFormatCodes: []int16{1}}, "22P03"},
		{&bind{PreparedStatement: "q", Parameters: [][]byte{nil}, ResultFormatCodes: []int16{2}}, "22023"},
		{&describe{ObjectType: 'P', Name: "other"}, "34000"},
		{&execute{Portal: "other"}, "34000"},
	} {
		// All that follows an error is skipped, up to the Sync.
		w.send(c.message, run, &execute{}, syncMessage).expect("ERROR "+c.want, "ready I")
	}
	w.query("DEALLOCATE q").expect("DEALLOCATE", "ready I")
	w.query("DEALLOCATE q").expect("ERROR 26000", "ready I")
	w.send(named, &pgproto3.Query{String: "DEALLOCATE ALL"}).expect("ParseComplete", "DEALLOCATE ALL", "ready I")
	w.send(run, syncMessage).expect("ERROR 26000", "ready I")
}

func TestAPortalInsertsOnce(t *testing.T) {
	f := newFixture(t)
	f.withStream(0)
	f.login("").send(&parse{Query: "INSERT INTO s VALUES (1)"}, &bind{}, &execute{}, &execute{}, syncMessage).
		expect("ParseComplete", "BindComplete", "INSERT 0 1", "ERROR 55000", "ready I")
}

func TestSuspendedPortals(t *testing.T) {
	f := newFixture(t)
	writer, w := f.withStream(3), f.login("")
	two := &execute{Portal: "p", MaxRows: 2}
	w.query("BEGIN").expect("BEGIN", "ready T")
	w.send(&parse{Query: "SELECT n FROM s ORDER BY n"}, &bind{DestinationPortal: "p"}, two, syncMessage).
		expect("ParseComplete", "BindComplete", "[1]", "[2]", "PortalSuspended", "ready T")
	w.send(two, syncMessage).expect("[3]", "SELECT 1", "ready T")

	w.send(&pgproto3.Close{ObjectType: 'P', Name: "p"}, &parse{Query: "SELECT n FROM s WHERE n > 2 EMIT CHANGES"},
		&bind{DestinationPortal: "p"}, two, syncMessage).
		expect("CloseComplete", "ParseComplete", "BindComplete", "[3]", "PortalSuspended", "ready T")
	f.exec(writer, "INSERT INTO s VALUES (4)")
	w.send(two, syncMessage).expect("[4]", "PortalSuspended", "ready T")
	w.query("COMMIT").expect("COMMIT", "ready I")
	w.send(two, syncMessage).expect("ERROR 34000", "ready I")
}

func TestDeclaredCursorIsDescribedAsAPortal(t *testing.T) {
	f := newFixture(t)
	f.withStream(1)
	w := f.login("")
	w.query(`DECLARE "My ""c" CURSOR FOR `+pushQuery).expect("DECLARE CURSOR", "ready I")
	w.send(&describe{ObjectType: 'P', Name: `My "c`}, syncMessage).expect("RowDescription", "ready I")
	w.query(`FETCH 1 FROM "My ""c"`).expect("RowDescription", "[1]", "FETCH 1", "ready I")
}

func TestCopyInTheExtendedProtocol(t *testing.T) {
	f := newFixture(t)
	f.withStream(0)
	w := f.login("")
	w.send(&parse{Query: "COPY s FROM STDIN"}, &bind{}, &execute{}, syncMessage).expect("ParseComplete", "BindComplete", "CopyInResponse")
	w.send(&pgproto3.CopyData{Data: []byte("7\n")}, &pgproto3.CopyDone{}, syncMessage).expect("COPY 1", "ready I")
	w.send(&parse{Query: "COPY s TO STDOUT"}, &bind{}, &describe{ObjectType: 'P'}, &execute{}, syncMessage).
		expect("ParseComplete", "BindComplete", "NoData", "CopyOutResponse", "7\n", "CopyDone", "COPY 1", "ready I")
}

func TestUnfinishedCopyStoresNothing(t *testing.T) {
	f := newFixture(t)
	f.withStream(0)
	w := f.login("")
	begin := func() {
		w.query("COPY s FROM STDIN").expect("CopyInResponse")
		w.send(&pgproto3.CopyData{Data: []byte("7\n")})
	}
	begin()
	f.cancel(w.key)
	w.expect("ERROR 57014", "ready I")
	begin()
	w.send(&pgproto3.CopyData{Data: []byte("\\.\n")}, &pgproto3.CopyFail{}).expect("ERROR 57014", "ready I")
	begin()
	w.socket.Close()
	f.eventually("the session ends", func() bool { return f.sessions() == 1 })
	f.login("").query("SELECT count(*) FROM s").expect("RowDescription", "[0]")
}

func TestOnlyPsqlGetsFormattedLines(t *testing.T) {
	f := newFixture(t)
	f.withStream(1)
	const header, row = "   n\n--------\n", "      1\n"

	piped := f.login("application_name=psql").query(pushQuery)
	piped.expect("CopyOutResponse", header)
	piped.skipTo(row)
	piped.expect("CopyDone", "COPY 0", "CopyOutResponse")

	terminal := f.login("application_name=psql&client_encoding=UTF8").query(pushQuery)
	terminal.expect("CopyOutResponse", header, row)
	f.cancel(terminal.key)
	terminal.expect("ERROR 57014", "ready I")

	terminal.query(pushQuery+" LIMIT 1").expect("RowDescription", "[1]", "SELECT 1", "ready I")
	terminal.query("SET psql_streaming = off; "+pushQuery).expect("SET", "RowDescription", "[1]")
}

func TestCancelNeedsTheKey(t *testing.T) {
	f := newFixture(t)
	writer, w := f.withStream(0), f.login("max_protocol_version=3.2")
	f.cancel(w.key) // An idle connection has nothing to cancel.
	w.query(pushQuery).expect("RowDescription")
	f.cancel(pgproto3.CancelRequest{ProcessID: w.key.ProcessID, SecretKey: w.key.SecretKey[:4]})
	f.exec(writer, "INSERT INTO s VALUES (1)")
	w.expect("[1]")
	f.cancel(w.key)
	w.expect("ERROR 57014", "ready I")
}

// pipeListener hands the server one connection that buffers nothing.
type pipeListener struct {
	net.Listener
	conn net.Conn
}

func (l *pipeListener) Accept() (net.Conn, error) {
	if c := l.conn; c != nil {
		l.conn = nil
		return c, nil
	}
	return nil, net.ErrClosed
}

func (*pipeListener) Close() error { return nil }

func TestCancelReachesAQueryBlockedOnItsClient(t *testing.T) {
	f := newFixture(t)
	f.withStream(1)
	w := f.loginOverPipe().query(pushQuery)
	// Once one byte has been read, the server is known to be writing the rest.
	first := []byte{0}
	_, err := w.socket.Read(first)
	must(t, err)
	f.cancel(w.key)
	f.eventually("the query has ended", func() bool { return f.idle(w.key.ProcessID) })
	w.frontend = pgproto3.NewFrontend(io.MultiReader(bytes.NewReader(first), w.socket), w.socket)
	w.expect("RowDescription")
	w.skipTo("ERROR 57014")
	w.expect("ready I")
}

func TestALeavingClientFreesItsQuery(t *testing.T) {
	f := newFixture(t)
	f.withStream(0)
	w := f.login("")
	w.send(&parse{Query: pushQuery}, &bind{}, &execute{}, syncMessage).expect("ParseComplete", "BindComplete")
	w.send(&pgproto3.Terminate{}).socket.Close()
	f.eventually("the session ends", func() bool { return f.sessions() == 1 })
}

func TestCloseTellsClients(t *testing.T) {
	f := newFixture(t)
	f.withStream(1)
	idle, waiting, loggingIn, stalled := f.login(""), f.login(""), f.dial(), f.loginOverPipe()
	waiting.query(pushQuery).expect("RowDescription", "[1]")
	loggingIn.send(startupMessage(pgproto3.ProtocolVersion30)).expect("AuthenticationSASL")
	stalled.query(pushQuery)
	f.server.Close()
	for _, w := range []*wire{idle, waiting, loggingIn} {
		w.expect("FATAL 57P01", "closed")
	}
	if n := f.sessions(); n != 0 {
		t.Errorf("%d sessions remain", n)
	}
}

func TestAPanicEndsOnlyItsStatement(t *testing.T) {
	f := newFixture(t)
	client, socket := localPipe()
	c := newConn(f.server, socket)
	// Binding this looks for the codec of a type that has none.
	c.statements.byName["broken"] = &prepared{params: []parameter{{}}}
	f.server.running.Go(c.serve)
	w := f.loginOver(client)
	w.send(&bind{PreparedStatement: "broken", Parameters: [][]byte{{1}}, ParameterFormatCodes: []int16{1}}, syncMessage).
		expect("ERROR XX000", "ready I")
	w.query("SELECT 1").expect("RowDescription", "[1]", "SELECT 1", "ready I")
}

// loginOverPipe returns a client to which the server can write nothing until it reads.
func (f *fixture) loginOverPipe() *wire {
	client, socket := localPipe()
	if err := f.server.Serve(&pipeListener{conn: socket}); !errors.Is(err, net.ErrClosed) {
		f.Fatalf("serving a closed listener gave %v", err)
	}
	return f.loginOver(client)
}

func (f *fixture) idle(id uint32) bool {
	f.server.mu.Lock()
	defer f.server.mu.Unlock()
	return f.server.sessions[id].request.Load() == nil
}

func TestClosingAPortalEndsItsWaitForRows(t *testing.T) {
	f := newFixture(t)
	f.withStream(0)
	w := f.login("")
	w.send(&parse{Query: pushQuery}, &bind{DestinationPortal: "p"}, &execute{Portal: "p", MaxRows: 1}, flushMessage).expect("ParseComplete", "BindComplete")
	w.send(&pgproto3.Close{ObjectType: 'P', Name: "p"}, syncMessage).expect("PortalSuspended", "CloseComplete", "ready I")
}
