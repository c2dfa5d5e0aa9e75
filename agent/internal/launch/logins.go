package launch

import (
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// logins keeps the latest answers of the user's shell, each for one folder.
type logins struct {
	mu      sync.Mutex
	entries map[string]*cachedLogin
}

type cachedLogin struct {
	// expires is guarded by logins.mu.
	expires time.Time

	// mu makes calls that come together share one run of the shell.
	mu    sync.Mutex
	login login
	at    time.Time
}

// get gives the answer for a key, captured anew unless there is one that is younger than age.
func (l *logins) get(key string, age time.Duration, capture func() login) login {
	asked := time.Now()
	l.mu.Lock()
	maps.DeleteFunc(l.entries, func(_ string, entry *cachedLogin) bool { return entry.expires.Before(asked) })
	if l.entries == nil {
		l.entries = map[string]*cachedLogin{}
	}
	if l.entries[key] == nil {
		l.entries[key] = new(cachedLogin)
	}
	entry := l.entries[key]
	entry.expires = asked.Add(toolLife)
	l.mu.Unlock()

	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.at.Before(asked.Add(-age)) {
		entry.login = capture()
		entry.at = time.Now()
	}
	return entry.login
}

// atPrompt gives what a prompt in the launch's folder has, as it was at most age ago.
func (p *Planner) atPrompt(launch *wire.Launch, age time.Duration) login {
	start, _ := Folder("", launch)
	dir, err := Folder(launch.Cwd, launch)
	if err != nil {
		dir = start // A start refuses the folder; a probe can do without it.
	}
	switch {
	case launch.Inherit == nil:
		return p.logins.get(dir, age, func() login { return captureLogin(p.Agent, os.Environ(), dir) })
	case launch.Cwd == "" || dir == "" || dir == start && launch.Dir != "":
		return login{env: launch.Inherit} // The caller is at a prompt there.
	}
	key := dir + "\x00" + strings.Join(launch.Inherit, "\x00")
	return p.logins.get(key, age, func() login { return captureFolder(p.Agent, launch.Inherit, dir) })
}
