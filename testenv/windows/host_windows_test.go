package windows

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

const usualState = `.local\state\orca-ctl`

func agentsIn(t *testing.T, state string) (names []string) {
	for _, entry := range must(os.ReadDir(filepath.Join(state, "bin")))(t) {
		names = append(names, entry.Name())
	}
	return names
}

func TestSessionOutlivesItsLinkAndAnUpgrade(t *testing.T) {
	for _, host := range []string{"local", "winbox"} {
		t.Run(host, func(t *testing.T) {
			d := newDesk(t)
			state := filepath.Join(map[string]string{"local": d.Home, "winbox": d.server.home}[host], usualState)
			session := d.startIdle(host)
			if host == "winbox" {
				d.server.cut()
				d.awaitVerdict(session, wire.Unverifiable)
				d.server.take()
				d.server.heal()
				d.awaitVerdict(session, wire.Live)
				want(t, "the commands of a reconnect", fmt.Sprint(d.server.take()), fmt.Sprintf(`[.\%s\bin\%s serve .\%[1]s]`, usualState, agentsIn(t, state)[0]))
			}
			d.must("shutdown")
			d.awaitVerdict(session, wire.Live)

			d.Program = filepath.Join(programs, "new.exe")
			d.must("shutdown")
			d.awaitVerdict(session, wire.Live)
			want(t, "the agents beside each other", len(agentsIn(t, state)), 2)
			d.must("stop", session.ID)
			d.awaitVerdict(session, wire.Exited)
		})
	}
}

func TestNoDamagedAgentIsInstalledOrKept(t *testing.T) {
	d := newDesk(t)
	state := filepath.Join(d.server.home, "my state (é)")
	d.write(`.config\orca-ctl\config.toml`, fmt.Sprintf("[hosts.winbox]\r\nstate_dir = %q\r\n", state))
	d.server.locked(func() { d.server.damage = true })
	wantText(t, d.refusal(wire.CodeDeployFailed, "run", "winbox", "--", self, "stay"), "arrived damaged")
	want(t, "the files left", len(agentsIn(t, state)), 0)

	d.server.locked(func() { d.server.damage = false })
	session := d.startIdle("winbox")
	d.must("shutdown")
	// The session's holder runs from this file, which can therefore be renamed but not written.
	agent := filepath.Join(state, "bin", agentsIn(t, state)[0])
	check(t, os.Rename(agent, agent+".running"))
	check(t, os.WriteFile(agent, []byte("MZ cut short"), 0o700))
	d.awaitVerdict(session, wire.Live)
	want(t, "the agent is whole again", must(os.Stat(agent))(t).Size(), must(os.Stat(agent+".running"))(t).Size())
}

func TestWhatAWindowsHostCannotDoIsRefusedByName(t *testing.T) {
	d := newDesk(t)
	for settings, wanted := range map[string]string{`state_dir = '100%'`: "cannot carry", `state_dir = '/var/orca'`: "start with a drive"} {
		d.write(`.config\orca-ctl\config.toml`, "[hosts.winbox]\n"+settings)
		wantText(t, d.refusal(wire.CodeBadConfig, "run", "winbox", "--", self, "stay"), wanted)
	}
	d.must("host", "add", "box", "--command", "docker exec -i box", "--via", "winbox")
	wantText(t, d.refusal(wire.CodeUnsupported, "run", "box", "--", "true"), "cannot be run via Windows")
	want(t, "the commands that reached the host", strings.Join(d.server.take(), "\n"), "")
}
