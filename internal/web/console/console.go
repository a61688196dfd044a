// Package console is the page that the HTTP port serves to browsers.
//
// The page is an ordinary client of the HTTP API. Its sources are in src, and "npm run build"
// bundles them into static, which is committed so that building the server needs only Go.
package console

import (
	"cmp"
	"embed"
	"net/http"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed static
var files embed.FS

// Register adds the page to mux at /, and what it loads under /console/.
func Register(mux *http.ServeMux) {
	serve := gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+cmp.Or(r.PathValue("file"), "index.html"))
	}))
	mux.Handle("GET /{$}", serve)
	mux.Handle("GET /console/{file}", serve)
}
