//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
)

// chatTurns is how many turns each host's chat has had. Together, 200 such chats have manyEvents.
const chatTurns = 5

// reports times `recap` and `usage` of a fleet in which each host has an unread chat.
func (b *bench) reports(hosts []*sshhost.Host, u user) {
	turn := strings.Repeat(`{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"word "}}}`+"\n", manyEvents/200/chatTurns) +
		`{"type":"result","subtype":"success","model_usage_since_last_result":{"model":{"inputTokens":100,"outputTokens":20,"costUSD":1}}}` + "\n"
	check(os.WriteFile(filepath.Join(u.State, "config.toml"), []byte("[providers.claude]\npath = \"~/standin\"\n"), 0o600))
	b.parallel(len(hosts), preparing, func(i int) {
		check(os.WriteFile(filepath.Join(hosts[i].HomeOnDisk, "standin"), []byte(standin.Script), 0o755))
		check(os.WriteFile(filepath.Join(hosts[i].HomeOnDisk, "play"), []byte(turn), 0o644))
		session := u.ok("run", hosts[i].Name, "--structured", "--name", "chat").Session
		for range chatTurns {
			u.ok("send", session.ID, "play", "--wait")
		}
	})
	command := func(name, each string, count int) func() time.Duration {
		return func() time.Duration {
			start := time.Now()
			printed := output(u.Command(slices.Concat([]string{name}, longTimeoutArgs)...))
			took := time.Since(start)
			verify(strings.Count(printed, each) == count, "%s printed %q, and not %d times %q", name, printed, count, each)
			return took
		}
	}
	took := b.interleave(b.runs, 4*rest,
		command("ps", "/chat ", len(hosts)),
		command("recap", fmt.Sprint(chatTurns, " turns done"), len(hosts)),
		command("usage", fmt.Sprintf("$%d.00", chatTurns*len(hosts)), 1))
	ps := peer{"`ps`", took[0].median()}
	row(fmt.Sprintf("`recap` of %d hosts", len(hosts)), took[1].median(), ps, atMostTimes(2))
	row(fmt.Sprintf("`usage` of %d hosts", len(hosts)), took[2].median(), ps, atMostTimes(2))
}
