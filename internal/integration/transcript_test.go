//go:build integration

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

type messages = []pgproto3.FrontendMessage

// rawMessage is bytes to send as they are.
type rawMessage string

func (rawMessage) Frontend()                           {}
func (rawMessage) Decode([]byte) error                 { return nil }
func (m rawMessage) Encode(dst []byte) ([]byte, error) { return append(dst, m...), nil }

// transcript sends messages, and returns the replies to them in a word or two each.
func (s *scene) transcript(conn *pgx.Conn, sent messages) (replies []string) {
	s.Helper()
	const last = "the end"
	socket, wire := conn.PgConn().Conn(), conn.PgConn().Frontend()
	s.must(socket.SetDeadline(time.Now().Add(time.Minute)))
	for _, m := range append(slices.Clone(sent), &pgproto3.Sync{}, &pgproto3.Query{String: "ROLLBACK; DEALLOCATE ALL; SELECT '" + last + "'"}) {
		wire.Send(m)
	}
	s.must(wire.Flush())
	for ended := false; ; {
		reply, err := wire.Receive()
		s.must(err)
		words := strings.TrimPrefix(fmt.Sprintf("%T", reply), "*pgproto3.")
		switch m := reply.(type) {
		case *pgproto3.DataRow:
			words = fmt.Sprintf("%q", m.Values)
			ended = strings.Contains(words, last)
		case *pgproto3.CommandComplete:
			words = string(m.CommandTag)
		case *pgproto3.ErrorResponse:
			words = m.Severity + " " + m.Code
		case *pgproto3.ParameterDescription:
			words = fmt.Sprint(m.ParameterOIDs)
		case *pgproto3.ReadyForQuery:
			if words = "ready " + string(m.TxStatus); ended {
				return replies
			}
		}
		replies = append(replies, words)
	}
}

func TestOddMessageOrdersAreAnsweredAsByPostgreSQL(t *testing.T) {
	type (
		parse    = pgproto3.Parse
		bind     = pgproto3.Bind
		execute  = pgproto3.Execute
		describe = pgproto3.Describe
	)
	query := func(text string) pgproto3.FrontendMessage { return &pgproto3.Query{String: text} }
	three, sync := &parse{Query: "SELECT n FROM generate_series(1, 3) n"}, &pgproto3.Sync{}
	s := newScene(t)
	postgres := s.database()
	defer postgres.PgConn().Conn().SetDeadline(time.Time{}) //nolint:errcheck // The clean-up reports a broken connection.
	for name, sent := range map[string]messages{
		"nothing prepared":       {&bind{}, sync, &execute{}, sync, &describe{ObjectType: 'S', Name: "x"}, sync, &describe{ObjectType: 'P'}},
		"closing nothing":        {&pgproto3.Close{ObjectType: 'S', Name: "x"}, &pgproto3.Close{ObjectType: 'P', Name: "x"}, &pgproto3.Flush{}, sync, sync},
		"an empty statement":     {&parse{}, &describe{ObjectType: 'S'}, &bind{}, &describe{ObjectType: 'P'}, &execute{}, &execute{}, sync, query(" ; ")},
		"past the last row":      {three, &bind{}, &execute{MaxRows: 2}, &execute{MaxRows: 1}, &execute{MaxRows: 1}, &execute{}},
		"a portal after Sync":    {three, &bind{DestinationPortal: "p"}, &execute{Portal: "p", MaxRows: 1}, sync, &execute{Portal: "p"}},
		"a portal in a block":    {query("BEGIN"), three, &bind{DestinationPortal: "p"}, &execute{Portal: "p", MaxRows: 1}, sync, &execute{Portal: "p"}},
		"a query amid a batch":   {three, &bind{}, query("SELECT 1"), &execute{}, sync, &bind{}},
		"a query while skipping": {&parse{Query: "SELEC"}, query("SELECT 1"), three, sync, query("SELECT 2")},
		"names used twice":       {&parse{Name: "a"}, &parse{Name: "a"}, sync, three, &bind{DestinationPortal: "p"}, &bind{DestinationPortal: "p"}},
		"wrong counts":           {three, &bind{Parameters: [][]byte{nil}}, sync, &bind{ResultFormatCodes: []int16{0, 0}}, sync, &parse{Query: "SELECT 1; SELECT 2"}},
		"a bad parameter":        {&parse{Query: "SELECT $1::int"}, &describe{ObjectType: 'S'}, &bind{Parameters: [][]byte{[]byte("7")}, ResultFormatCodes: []int16{1}}, &execute{}},
		"a failed block":         {query("BEGIN"), query("SELECT nothing_here"), three, sync, query("SELECT 1"), &parse{Query: "COMMIT"}, &bind{}, &execute{}},
		"a portal that failed":   {query("BEGIN"), &parse{Name: "a", Query: "SELECT 1"}, sync, query("SELEC"), &bind{PreparedStatement: "a"}, &execute{}},
		"COPY data astray":       {&pgproto3.CopyData{}, &pgproto3.CopyDone{}, &pgproto3.CopyFail{}, query("SELECT 1")},
		"a malformed message":    {rawMessage("B\x00\x00\x00\x05x"), three, sync, rawMessage("Q\x00\x00\x00\x05x")},
		"PREPARE": {query("PREPARE p (int) AS SELECT $1 + 1"), query("EXECUTE p (1 + 1)"), query("EXECUTE p"), query("PREPARE p AS SELECT 1"),
			&parse{Query: "EXECUTE p (4)"}, &bind{}, &describe{ObjectType: 'P'}, &execute{}, sync, query("DEALLOCATE p"), query("DEALLOCATE p")},
		"a pool's reset": {query("SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL; DISCARD TEMP; DISCARD PLANS"), query("DISCARD ALL")},
	} {
		if got, want := s.transcript(s.conn, sent), s.transcript(postgres, sent); !slices.Equal(got, want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, want)
		}
	}
}
