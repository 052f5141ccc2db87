// Package console holds the operator's web page. Its files contain no data: the
// page reads everything from the admin port's routes, with the operator's token.
package console

import (
	"embed"
	"net/http"
)

//go:embed static
var files embed.FS

// Register serves the page at / and its files under /static.
func Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "static/index.html") })
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
}
