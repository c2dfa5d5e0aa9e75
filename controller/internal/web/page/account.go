package page

import "net/http"

func serveLogin(w http.ResponseWriter, r *http.Request) {
	serveStatic(w, r, "login.html", []byte(render("login", "/assets/"+version())), "no-cache")
}

// settingsScreen leaves the rest to assets/settings.js, since only the browser can subscribe to notifications.
func settingsScreen(v *view) error {
	v.title("Settings")
	v.set("main", "settings", v.grant)
	return nil
}
