package pgwire

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestUnknownUserFailsAsAWrongPasswordDoes(t *testing.T) {
	f := newFixture(t)
	_, err := pgx.Connect(f.ctx, f.url("password=wrong"))
	wrong := wantCode(t, err, sqlerr.InvalidPassword)
	_, err = pgx.Connect(f.ctx, f.url("user=nobody"))
	unknown := wantCode(t, err, sqlerr.InvalidPassword)
	if unknown.Message = strings.Replace(unknown.Message, "nobody", testUser, 1); unknown != wrong {
		t.Errorf("%+v differs from %+v", unknown, wrong)
	}
}

const scramMechanism = "SCRAM-SHA-256"

func startupMessage(version uint32) *pgproto3.StartupMessage {
	return &pgproto3.StartupMessage{ProtocolVersion: version, Parameters: map[string]string{"user": testUser}}
}

func TestNothingIsServedBeforeLogin(t *testing.T) {
	f := newFixture(t)
	for want, message := range map[string]pgproto3.FrontendMessage{
		"FATAL 08P01": &pgproto3.Query{String: "SELECT 1"},
		"FATAL 54000": &pgproto3.SASLInitialResponse{AuthMechanism: scramMechanism, Data: make([]byte, maxLoginMessage)},
	} {
		f.dial().send(startupMessage(pgproto3.ProtocolVersion30), message).expect("AuthenticationSASL", want, "closed")
	}
}

func TestNegotiation(t *testing.T) {
	f := newFixture(t)
	w := f.dial()
	w.send(&pgproto3.GSSEncRequest{}).expectByte('N')
	future := startupMessage(3<<16 | 9999)
	future.Parameters["_pq_.new"] = "on"
	w.send(future).expect("3.2 without [_pq_.new]", "AuthenticationSASL")
	f.dial().send(startupMessage(2<<16)).expect("FATAL 0A000", "closed")

	for version, want := range map[string]int{"3.0": 4, "3.2": 32} {
		if key := f.login("min_protocol_version=" + version + "&max_protocol_version=" + version).key; len(key.SecretKey) != want {
			t.Errorf("version %s has a key of %d bytes", version, len(key.SecretKey))
		}
	}
}

func TestStartupSettings(t *testing.T) {
	f := newFixture(t)
	w := f.login("options=-c%20psql_streaming%3Doff")
	for _, reset := range []string{"RESET psql_streaming", "RESET ALL", "DISCARD ALL"} {
		w.query("SHOW psql_streaming").expect("RowDescription", "[off]", "SHOW", "ready I")
		w.query("SET psql_streaming = on; " + reset).skipTo("ready I")
	}
	w.query("SHOW psql_streaming").expect("RowDescription", "[off]")

	c := f.connect("application_name=first")
	before := c.PgConn().ParameterStatus("application_name")
	f.exec(c, "SET application_name = 'second'")
	if after := c.PgConn().ParameterStatus("application_name"); before != "first" || after != "second" {
		t.Errorf("application_name went from %q to %q", before, after)
	}
	_, err := pgx.Connect(f.ctx, f.url("no_such_setting=1"))
	wantCode(t, err, sqlerr.UndefinedObject)
}

func TestParseOptions(t *testing.T) {
	got, err := parseOptions(` -c a=1  -cb=x\ y\\ --c-d==`)
	want := []engine.Setting{{Name: "a", Value: "1"}, {Name: "b", Value: `x y\`}, {Name: "c_d", Value: "="}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"-c", "-c a", "a=1", "-B 10", "="} {
		if _, err := parseOptions(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestSessionLimit(t *testing.T) {
	f := newFixture(t)
	w := f.login("")
	for range DefaultMaxConnections - 1 {
		must(t, f.server.admit(&conn{}, true))
	}
	_, err := pgx.Connect(f.ctx, f.url(""))
	wantCode(t, err, sqlerr.TooManyConnections)
	w.send(&pgproto3.Terminate{}).expect("closed")
	f.connect("")
}

func TestMessageLimit(t *testing.T) {
	w := newFixture(t).login("")
	_, err := w.socket.Write(binary.BigEndian.AppendUint32([]byte{'Q'}, maxMessage+5))
	must(t, err)
	w.expect("FATAL 54000", "closed")
}
