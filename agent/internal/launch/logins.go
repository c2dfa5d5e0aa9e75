package launch

import (
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// loginCache caches the environments that the user's shell reported, by folder.
type loginCache struct {
	mu      sync.Mutex
	entries map[string]*cachedLogin
}

type cachedLogin struct {
	// expires is guarded by loginCache.mu.
	expires time.Time

	// mu makes concurrent calls share one run of the shell.
	mu    sync.Mutex
	login login
	at    time.Time
}

// get returns the cached environment for a key if it is younger than age, and otherwise captures a new one.
func (l *loginCache) get(key string, age time.Duration, capture func() login) login {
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
	entry.expires = asked.Add(toolTTL)
	l.mu.Unlock()

	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.at.Before(asked.Add(-age)) {
		entry.login = capture()
		entry.at = time.Now()
	}
	return entry.login
}

// atPrompt returns the environment at a prompt in the launch's folder, captured at most age ago.
func (p *Planner) atPrompt(launch *wire.Launch, age time.Duration) login {
	start, _ := Folder("", launch)
	dir, err := Folder(launch.Cwd, launch)
	if err != nil {
		dir = start // A start reports the missing folder itself, and a probe does not need it.
	}
	switch {
	case launch.Inherit == nil:
		return p.logins.get(dir, age, func() login { return captureLogin(p.Agent, os.Environ(), dir) })
	case launch.Cwd == "" || dir == "" || dir == start && launch.Dir != "":
		return login{env: launch.Inherit} // The caller's own shell is already in that folder.
	}
	key := dir + "\x00" + strings.Join(launch.Inherit, "\x00")
	return p.logins.get(key, age, func() login { return captureFolder(p.Agent, launch.Inherit, dir) })
}
