package holder

import (
	"context"
	"crypto/sha256"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// loginDelay lets a login finish writing, and the provider notice it. Codex takes about a second.
	loginDelay = 2 * time.Second
	// maxLoginRechecks is how often a provider that has not noticed is asked again. That costs no turn.
	maxLoginRechecks = 5
)

// credentials is the file in which a provider keeps its login. Only its hash is kept, and only in memory.
type credentials struct {
	// path is empty if the provider has no such file.
	path string
	// tried is the hash of the file as it was when the provider was last given a prompt.
	tried [sha256.Size]byte
	// rechecks counts the prompts that were turned away unread since the provider last took one.
	rechecks int
}

// hash is zero for a file that is missing or empty.
func (c credentials) hash() (sum [sha256.Size]byte) {
	if content, _ := os.ReadFile(c.path); len(content) > 0 {
		return sha256.Sum256(content)
	}
	return sum
}

// isNew reports whether the file holds a login that has not been tried.
func (c credentials) isNew() bool {
	sum := c.hash()
	return sum != c.tried && sum != [sha256.Size]byte{}
}

// turnedAway has the same login tried again, a few times, for a provider that is slow to read it.
func (c *credentials) turnedAway() {
	if c.rechecks++; c.rechecks <= maxLoginRechecks {
		c.tried = [sha256.Size]byte{}
	}
}

// watch calls changed once the file isNew, unless ctx ends first.
func (c credentials) watch(ctx context.Context, changed func()) {
	if c.path == "" {
		return
	}
	go func() {
		switch err := c.awaitChange(ctx); {
		case err == nil:
			changed()
		case ctx.Err() == nil:
			log.Printf("watch %s for a login: %v", c.path, err)
		}
	}()
}

func (c credentials) awaitChange(ctx context.Context) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	// The folder is watched, since a login makes or replaces the file.
	if err := watcher.Add(filepath.Dir(c.path)); err != nil {
		return err
	}
	for check := time.NewTimer(loginDelay); ; {
		select {
		case event := <-watcher.Events:
			if filepath.Base(event.Name) == filepath.Base(c.path) {
				check.Reset(loginDelay)
			}
		case <-watcher.Errors: //nolint:errcheck // Whatever was missed, reading the file finds it.
			check.Reset(loginDelay)
		case <-check.C:
			if c.isNew() {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (h *holder) credentialsChanged() {
	cancel(&h.wakeups.cancelWatch)
	if h.state.CredentialsChanged() {
		h.noteLogin()
	}
}

// loggedIn takes the word of a session that ran the provider's login.
func (h *holder) loggedIn() {
	if h.state.LoggedIn() {
		h.noteLogin()
	}
}

func (h *holder) noteLogin() {
	s := &h.state
	if s.Reported = ""; s.News != nil && s.News.Kind == wire.ItemLoggedOut && s.Failure.Cause == "" {
		s.markSeen(s.News.ID) // It cost no turn, so there is nothing left to tell.
	}
	h.notice("There is a new login on this host.")
}

// announceLogin tells the held sessions that share a login session's account that it has succeeded.
// Unlike a watch on a file, that also works for a login that is kept in a keychain.
func announceLogin(reg registry.Registry, login wire.Session) {
	ctx, cancel := context.WithTimeout(context.Background(), loginDelay+helloTimeout)
	defer cancel()
	records, _ := reg.Records()
	var telling sync.WaitGroup
	for _, record := range records {
		session := record.Session
		folder, err := reg.Folder(session.ID)
		if err == nil && session.Hold != nil && session.Provider == login.Provider && session.Root == login.Root {
			telling.Go(func() {
				time.Sleep(loginDelay)
				tell(ctx, folder, Call{Call: wire.Call{Op: opLoggedIn}})
			})
		}
	}
	telling.Wait()
}

// tell makes a call on a session's holder if one runs, and returns the reply if one comes.
func tell(ctx context.Context, folder registry.Folder, call Call) (reply wire.Reply) {
	conn, err := folder.Holder().Dial(ctx, new(wire.Hello))
	if err != nil {
		return reply
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if conn.Send(wire.TypeCall, call) == nil {
		_ = conn.Receive(wire.TypeReply, &reply)
	}
	return reply
}
