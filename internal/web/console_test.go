package web

import (
	"net/http"
	"testing"
)

func TestConsoleIsBehindTheLogin(t *testing.T) {
	f := newFixture(t)
	for path, part := range map[string]string{"/": "<title>Chronos</title>", "/console/console.js": "v1/sql", "/console/licenses.txt": "== uplot =="} {
		f.as("").expect(http.StatusUnauthorized, "GET "+path, "")
		f.contains(f.get(path), part)
	}
	f.expect(http.StatusNotFound, "GET /console/package.json", "")
}
