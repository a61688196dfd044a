package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

var privateTargets = []string{"GET /", "POST /v1/sql", "GET /v1/queries", "POST /v1/queries/q/pause", "GET /v1/graph", "GET /metrics", "GET /debug/pprof/heap"}

func TestOnlyProbesNeedNoLogin(t *testing.T) {
	f := newFixture(t)
	for _, target := range privateTargets {
		f.as("").expect(http.StatusUnauthorized, target, "")
	}
	f.contains(f.as("nobody").expect(http.StatusUnauthorized, "GET /v1/queries", ""), "28P01")
	f.as("").get("/readyz")
	f.server.SetReady(false)
	f.as("").get("/healthz")
	f.as("").expect(http.StatusServiceUnavailable, "GET /readyz", "")
	f.expect(http.StatusServiceUnavailable, "POST /v1/sql", "SELECT 1")
}

func TestGrantsApply(t *testing.T) {
	f := newFixture(t).withQueries()
	ann := f.as("ann")
	f.contains(ann.sql("SELECT * FROM open"), `{"row":[1]}`)
	f.contains(ann.get("/v1/session"), `{"user":"ann","admin":false}`)
	for _, path := range []string{"/v1/queries", "/v1/graph"} {
		f.contains(ann.get(path), "open_copy")
		f.lacks(ann.get(path), "secret")
	}
	ann.expect(http.StatusForbidden, "POST /v1/sql", "SELECT * FROM secret")
	ann.expect(http.StatusNotFound, "GET /v1/queries/secret%2Fsum", "")
	ann.expect(http.StatusForbidden, "POST /v1/queries/open_copy/pause", "")
	ann.expect(http.StatusForbidden, "GET /debug/pprof/heap", "")
	f.contains(f.get("/debug/pprof/goroutine?debug=1"), "goroutine profile")
	f.expect(http.StatusNotFound, "GET /debug/pprof/cmdline", "")
}

func TestOtherSitesAreRefused(t *testing.T) {
	f := newFixture(t)
	for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}, {"Origin", "null"}, {"Host", "other.example"}} {
		for _, target := range privateTargets[1:] {
			f.expect(http.StatusForbidden, target, "CREATE STREAM s (n INT)", header...)
		}
	}
	f.expect(http.StatusOK, "POST /v1/sql", "CREATE STREAM s (n INT)", "Sec-Fetch-Site", "same-origin", "Origin", f.url)
	f.expect(http.StatusOK, "GET /v1/queries", "", "Host", "localhost:8433")
	f.overTLS().expect(http.StatusOK, "GET /v1/queries", "", "Host", "chronos.example")
}

func TestOtherMachinesNeedTLS(t *testing.T) {
	f := newFixture(t)
	for target, want := range map[string]int{
		"http://192.0.2.2/v1/queries": http.StatusForbidden, "https://192.0.2.2/v1/queries": http.StatusOK, "http://192.0.2.2/readyz": http.StatusOK,
	} {
		// Such a request is handed straight to the handler, as if from another machine.
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil), httptest.NewRecorder()
		r.SetBasicAuth(f.user, testPassword)
		if f.server.http.Handler.ServeHTTP(w, r); w.Code != want || w.Header().Get("WWW-Authenticate") != "" {
			t.Errorf("%s: status %d, want %d and no request for a password: %v", target, w.Code, want, w.Header())
		}
		f.contains(w.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'")
	}
}
