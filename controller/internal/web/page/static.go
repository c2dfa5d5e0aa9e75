package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"sync"
	"time"
)

//go:embed assets/*.js assets/*.css assets/icon* assets/manifest.webmanifest templates
var files embed.FS

// version changes with any asset or template. It is part of the assets' addresses, so a browser can keep them for good.
var version = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "*/*")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
})

// The system's own table may call a script plain text, which a browser refuses to run.
var contentTypes = map[string]string{
	".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".html": "text/html; charset=utf-8",
	".svg": "image/svg+xml", ".png": "image/png", ".webmanifest": "application/manifest+json",
}

func serveShell(w http.ResponseWriter, r *http.Request) {
	serveStatic(w, r, "shell.html", []byte(render("shell", "/assets/"+version())), "no-cache")
}

// serveFixed serves an asset whose address must stay the same across versions.
func serveFixed(w http.ResponseWriter, r *http.Request) {
	content, _ := files.ReadFile("assets" + r.URL.Path)
	serveStatic(w, r, r.URL.Path, content, "no-cache")
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	content, err := files.ReadFile("assets/" + r.PathValue("name"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	caching := "max-age=31536000, immutable"
	if r.PathValue("version") != version() {
		caching = "no-store" // A document from before an upgrade needs a script to find that out.
	}
	serveStatic(w, r, r.PathValue("name"), content, caching)
}

func serveStatic(w http.ResponseWriter, r *http.Request, name string, content []byte, caching string) {
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", caching)
	w.Header().Set("Orca-Version", version())
	w.Header().Set("ETag", `W/"`+version()+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
