package page

import (
	"net/http"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// session is the part of a pattern that view.target reads.
const session = "/s/{host}/{id}"

func routes() *http.ServeMux {
	mux := http.NewServeMux()
	// A screen stays open, and has the navigation around it. A part is drawn once, into a screen that is open.
	screen := func(path string, draw handler) { mux.Handle("GET /api/screen"+path, framed(draw)) }
	part := func(path string, draw handler) { mux.Handle("GET /api"+path, draw) }
	form := func(path string, act handler) { mux.Handle("POST /api"+path, act) }

	screen("/{$}", homeScreen)
	screen("/recap", recapScreen)
	screen("/usage", usageScreen)
	screen("/search", searchScreen)
	screen("/new", startScreen)
	screen("/settings", settingsScreen)
	screen(session, sessionScreen)
	screen(session+"/review", reviewScreen)
	screen(session+"/rewind", rewindScreen)
	screen(session+"/land", landScreen)
	screen(session+"/move", moveScreen)
	screen("/open/{id}", openSession)
	screen("/", func(*view) error { return wire.Errorf(wire.CodeUsage, "there is no page at this address") })

	part("/new/choices", startChoices)
	part(session+"/older", olderHistory)
	part(session+"/tool", toolDetails)
	part(session+"/prompt", promptEditor)
	part(session+"/output", earlierOutput)

	form("/new", startSession)
	form("/recap/seen", markRecapSeen)
	form("/seen", markAllSeen)
	form(session+"/seen", markSeen)
	form(session+"/answer", answerRequest)
	form(session+"/send", sendPrompt)
	form(session+"/queue", changeQueue)
	form(session+"/type", typeKeys)
	form(session+"/resume", resumeSession)
	form(session+"/stop-task", stopTask)
	form(session+"/permissions", setPermissions)
	form(session+"/interrupt", change((*ops.Client).Interrupt))
	form(session+"/stop", change((*ops.Client).Stop))
	form(session+"/hold", change((*ops.Client).HoldQueue))
	form(session+"/release", change((*ops.Client).ReleaseQueue))
	form(session+"/retry", retryTurn)
	form(session+"/comments/add", addComment)
	form(session+"/comments/edit", editComment)
	form(session+"/comments/delete", deleteComment)
	form(session+"/comments/send", sendComments)
	form(session+"/reviewed", markReviewed)
	form(session+"/revert", revertChange)
	form(session+"/undo-revert", undoRevert)
	form(session+"/rewind", rewindSession)
	form(session+"/undo-rewind", undoRewind)
	form(session+"/land", landWork)
	form(session+"/hand-over", handToAgent)
	form(session+"/move", moveSession)

	mux.Handle("GET /api/", http.NotFoundHandler())
	mux.HandleFunc("GET /assets/{version}/{name}", serveAsset)
	for _, name := range []string{"sw.js", "manifest.webmanifest", "icon.svg", "icon-180.png", "icon-512.png"} {
		mux.HandleFunc("GET /"+name, serveFixed)
	}
	mux.HandleFunc("GET /login", serveLogin)
	mux.HandleFunc("GET /", serveShell)
	return mux
}
