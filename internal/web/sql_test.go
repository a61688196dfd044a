package web

import (
	"context"
	"net/http"
	"strings"
	"testing"
)

func TestStatementsAnswerInJSONLines(t *testing.T) {
	f := newFixture(t)
	got := f.sql(`CREATE STREAM s (a VARCHAR, at TIMESTAMP); INSERT INTO s VALUES ('"é"', '2026-01-02 03:04:05');
		SELECT a, at, NULL::INT AS a, ARRAY[1.5] AS list, 'NaN'::DOUBLE AS d FROM s; SELECT a FROM s WHERE false`)
	want := `{"tag":"CREATE STREAM"}
{"tag":"INSERT 0 1"}
{"columns":[{"name":"a","type":"VARCHAR"},{"name":"at","type":"TIMESTAMP"},{"name":"a","type":"INTEGER"},{"name":"list","type":"ARRAY\u003cDECIMAL(2,1)\u003e"},{"name":"d","type":"DOUBLE"}]}
{"row":["\"é\"","2026-01-02T03:04:05Z",null,[1.5],"NaN"]}
{"tag":"SELECT 1"}
{"columns":[{"name":"a","type":"VARCHAR"}]}
{"tag":"SELECT 0"}
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	f.contains(f.sql("DROP STREAM IF EXISTS nothing"), `{"notice":{"code":"00000"`)
}

func TestParametersAndSettings(t *testing.T) {
	f := newFixture(t)
	post := func(status int, body string) string {
		return f.expect(status, "POST /v1/sql", body, "Content-Type", "application/json; charset=utf-8")
	}
	f.contains(post(http.StatusOK, `{"sql": "SELECT $1 + 1 AS n, $2, NOT $3, $4::INT, $5::ARRAY<INT>", "params": [41, "'; --", true, null, [1, 2]], "settings": {"identifier_case": "upper"}}`),
		`"name":"N"`, `{"row":[42,"'; --",false,null,[1,2]]}`)
	f.contains(f.sql(`{"sql": "SELECT $1::INT", "params": [7]}`), `{"row":[7]}`)
	f.sql("CREATE STREAM s (n INT)")
	f.contains(post(http.StatusOK, `{"sql": "SELECT * FROM s EMIT CHANGES", "settings": {"statement_timeout": 10}}`), "statement timeout")
	for body, want := range map[string]string{
		`{"query": "SELECT 1"}`: "unknown field", `{"sql": "SELECT 1"} {}`: "text follows", `{}`: "no statement", `{"sql": "SELECT $1"}`: "$1",
		`{"sql": "SELECT 1", "settings": {"statement_timeout": "soon"}}`: "statement_timeout",
	} {
		f.contains(post(http.StatusBadRequest, body), want)
	}
}

func TestAnErrorSetsTheStatusUnlessAResultHasBegun(t *testing.T) {
	f := newFixture(t)
	f.sql("CREATE STREAM s (n INT); INSERT INTO s VALUES (1)")
	for _, c := range []struct {
		status    int
		sql, want string
	}{
		{http.StatusBadRequest, "SELECT 'é', nn FROM s", `"position":13`},
		{http.StatusBadRequest, "INSERT INTO s VALUES (2); SELEC", `"code":"42601"`},
		{http.StatusBadRequest, "INSERT INTO s VALUES (2); INSERT INTO s VALUES ('x')", `"code":"22P02"`},
		{http.StatusBadRequest, "BEGIN; INSERT INTO s VALUES (2)", "rolled back"},
		{http.StatusConflict, "CREATE STREAM s (n INT)", `"code":"42P07"`},
		{http.StatusOK, "SELECT 1; SELECT 1/0", "{\"tag\":\"SELECT 1\"}\n{\"error\":{\"code\":\"22012\""},
		{http.StatusRequestEntityTooLarge, strings.Repeat(" ", maxBodyBytes+1), "16 MiB"},
	} {
		f.contains(f.expect(c.status, "POST /v1/sql", c.sql), c.want)
	}
	f.contains(f.sql("SELECT sum(n) FROM s"), `{"row":[1]}`)
}

func TestPushQueryStreamsUntilItsClientLeaves(t *testing.T) {
	plain := newFixture(t)
	for name, f := range map[string]*fixture{"plain": plain, "secure": plain.overTLS()} {
		f.sql("CREATE STREAM " + name + " (n INT)")
		ctx, leave := context.WithCancel(t.Context())
		next := f.follow(ctx, "SELECT 6/n FROM "+name+" EMIT CHANGES")
		f.contains(next(), `"live":true`)
		f.sql("INSERT INTO " + name + " VALUES (2)")
		f.contains(next(), `{"row":[3]}`)
		f.sql("INSERT INTO " + name + " VALUES (0)")
		f.contains(next(), `{"notice":`, "division by zero")
		f.contains(f.sql("SELECT * FROM chronos.watermarks"), "push_")
		leave()
		f.eventually("the query has ended", func() bool { return !strings.Contains(f.sql("SELECT * FROM chronos.watermarks"), "push_") })
	}
}

func TestStreamsEndWithTheirReason(t *testing.T) {
	f := newFixture(t).withQueries()
	anns := f.as("ann").follow(t.Context(), "SELECT * FROM open WHERE n > 1 EMIT CHANGES")
	admins := f.follow(t.Context(), "SELECT * FROM open WHERE n > 1 EMIT CHANGES")
	f.sql("DROP USER ann")
	f.contains(anns()+anns(), `{"error":`, "user")
	// This client never reads, and must not hold the server up.
	f.sql("CREATE STREAM flood (n BIGINT) WITH (CONNECTOR='datagen', RATE=100000)")
	f.follow(t.Context(), "SELECT repeat('x', 1000), n FROM flood EMIT CHANGES")
	f.eventually("the query is blocked", func() bool { return strings.Contains(f.sql("FLUSH"), "not reading") })
	f.close()
	f.contains(admins()+admins(), `{"error":{"code":"57P01"`)
}

func TestQueriesAreListedAndControlled(t *testing.T) {
	f := newFixture(t).withQueries()
	const path = "/v1/queries/secret%2Fsum"
	f.contains(f.get("/v1/queries"), `{"name":"open_copy","state":"running","error":null,"sources":["open"],"target":"open_copy"`, `"rows_in":1,"rows_out":1`, "secret/sum")
	f.contains(f.get(path), `"partitions":[{"source":"secret","partition":"0","watermark":"20`)
	f.contains(f.get("/v1/graph"), `{"name":"open","kind":"stream","connector":"native","columns":[{"name":"n","type":"INTEGER"}]}`, "secret/sum")
	f.expect(http.StatusMethodNotAllowed, "GET "+path+"/pause", "")
	for _, step := range [][2]string{{"pause", "paused"}, {"resume", "running"}} {
		f.expect(http.StatusOK, "POST "+path+"/"+step[0], "")
		f.contains(f.get(path), `"state":"`+step[1])
	}
	f.sql(`PAUSE "secret/sum"; CREATE OR REPLACE TABLE "secret/sum" AS SELECT count(*) FROM secret`)
	f.contains(f.get(path), `"replacement":"rebuilding"`)
	f.contains(f.expect(http.StatusOK, "POST "+path+"/terminate", ""), "TERMINATE")
	f.expect(http.StatusNotFound, "GET "+path, "")
	f.expect(http.StatusNotFound, "POST /v1/queries/all/terminate", "")
	f.contains(f.get("/v1/queries"), "open_copy")
}
