package e2e

import (
	"fmt"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/wsl"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestSessionMovesIntoWSLAndOutAgain(t *testing.T) {
	t.Parallel()
	api, windows := modelapi.Start(t), wsl.Start(t, "Ubuntu")
	windows.Distro("Ubuntu").InstallProviders(api.URL)
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace, API: api})
	w.user = newUser(t, w.host, sshhost.Start(t, sshhost.Options{Kind: sshhost.Embedded, Name: "winbox", Env: windows.Env}))
	d := &desk{user: w.user, windows: windows}
	const distro = "wsl:Ubuntu@winbox"
	w.makeApp()
	w.host.Run(t, "cd app; echo staged >>src/code; git add .; echo new >src/new")
	old := w.start("codex", "--cwd", "app", "--permissions", "full")
	w.talk("codex", "first, on gpu1")

	there, _ := w.move("codex", distro, "--cwd", `C:\my app`)
	want(t, "the session in the distro", fmt.Sprint(there.Host, there.Verdict, there.Cwd), fmt.Sprint(distro, wire.Live, "/mnt/c/my app"))
	w.ok("shutdown")
	d.awaitState("Ubuntu", 1, 1) // Its keeper alone.
	api.On("second,", modelapi.Shell("git diff --cached --name-only >>src/new"), modelapi.Text("done"))
	w.talk("codex", "second, in the distro")
	want(t, "the history in the distro", w.modelRequestFor("second, in the distro").Remembers("first, on gpu1"), true)

	w.ok("move", distro, "gpu1")
	want(t, "the folder back on gpu1", w.wait("codex", "idle").Cwd, old.Cwd)
	want(t, "the work back on gpu1", w.host.Run(t, "cat app/src/new"), "new\nsrc/code")
	w.talk("codex", "third, back on gpu1")
	request := w.modelRequestFor("third, back on gpu1")
	want(t, "the history back on gpu1", request.Remembers("first, on gpu1") && request.Remembers("second, in the distro"), true)
	w.ok("shutdown")
	d.awaitState("Ubuntu", 1, 0)
}
