//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

var (
	helpSections = regexp.MustCompile(`(?s)\nUsage:\n.*`)
	helpCommand  = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	helpAliases  = regexp.MustCompile(`\nAliases:\n  (.*)`)
	helpFlag     = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
)

// commandLine lists what the help of a command and of all below it offers: each
// command, alias and flag, and whether the flag takes a value.
func (u *user) commandLine(path ...string) (offered []string) {
	help := helpSections.FindString(string(must(u.Command(append(slices.Clone(path), "--help")...).Output())(u.t)))
	command := strings.Join(append([]string{"orca-ctl"}, path...), " ")
	offered = append(offered, command)
	if aliases := helpAliases.FindStringSubmatch(help); aliases != nil {
		for alias := range strings.SplitSeq(aliases[1], ", ") {
			offered = append(offered, command+", also named "+alias)
		}
	}
	for _, flag := range helpFlag.FindAllStringSubmatch(help, -1) {
		short, long, value := flag[1], flag[2], ""
		if flag[3] != "" {
			value = " VALUE"
		}
		if offered = append(offered, command+" "+long+value); short != "" {
			offered = append(offered, command+" "+long+", also named "+short)
		}
	}
	for _, below := range helpCommand.FindAllStringSubmatch(help, -1) {
		if below[1] != "orca-ctl" { // That is an example.
			offered = append(offered, u.commandLine(append(slices.Clone(path), below[1])...)...)
		}
	}
	return offered
}

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	today := u.commandLine()
	u.Program = earlierProgram(t)
	released := u.commandLine()
	for _, known := range []string{"orca-ctl host add --group VALUE", "orca-ctl run --wait", "orca-ctl run --wait, also named -w", "orca-ctl host ls, also named list"} {
		if !slices.Contains(released, known) {
			t.Fatalf("the released help was misread: it lacks %q", known)
		}
	}
	for _, offered := range released {
		if !slices.Contains(today, offered) {
			t.Errorf("released, and gone: %s", offered)
		}
	}
}

// jsonLeaves flattens a stream of JSON documents into lines of path=value.
func jsonLeaves(t *testing.T, output []byte) (leaves []string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				walk(path+"."+key, field)
			}
		case []any:
			for i, element := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), element)
			}
		default:
			leaves = append(leaves, fmt.Sprintf("%s=%#v", path, value))
		}
	}
	for i, documents := 0, json.NewDecoder(strings.NewReader(string(output))); documents.More(); i++ {
		var document any
		check(t, documents.Decode(&document))
		walk(fmt.Sprint(i), document)
	}
	return leaves
}

// The released build fills a laptop and a host with its files. Whatever it says
// about them with --json, today's build must say too, and may say more.
func TestReleasedFilesReadTheSameToday(t *testing.T) {
	w := standInWorld(t)
	versions := bothVersions(t)
	w.upgrade(versions[0])
	w.makeApp()
	w.host.Run(t, "mkdir other")
	w.plant("play", assistantLine("All is well."))
	w.ok("host", "add", "spare", "--command", "false", "--group", "spares")
	w.ok("repo", "add", "--host", "gpu1", "--path", "other")
	w.ok("run", "gpu1", "--structured", "--name", "ended", "--cwd", "app", "--worktree", "fix", "--prompt", "play", "--wait")
	w.ok("tab", "rename", "ended", "A title")
	w.host.Run(t, "echo more >>'"+w.ok("stop", "ended").Session.Cwd+"/src/code'")
	w.ok("run", "gpu1", "--name", "term", "--", "/bin/sh", "-c", "echo some output; exit 3")
	w.wait("term", "exit")
	w.ok("run", "gpu1", "--structured", "--name", "busy", "--prompt", "hold")
	w.follow("busy").untilEvent(wire.KindDelivery, wire.StateAccepted)
	w.ok("send", "busy", "waiting", "--id", "waiting")
	startRemoved := []string{"run", "gpu1", "--name", "removed", "--id", "removed", "--", "/bin/sh", "-c", "echo x >>runs"}
	w.ok(startRemoved...)
	w.wait("removed", "exit")
	w.ok("rm", "removed")

	reads := [][]string{
		{"ps", "--all", "--timeout", testTimeout.String(), "gpu1"}, {"host", "ls"}, {"inbox", "gpu1"},
		{"repo", "list", "--host", "gpu1"}, {"worktree", "list", "--host", "gpu1"}, {"diff", "ended"},
		{"logs", "ended"}, {"logs", "term"}, {"logs", "busy"}, {"queue", "ls", "busy"},
	}
	said := map[string][][]string{}
	for _, v := range versions {
		w.upgrade(v)
		for _, args := range reads {
			output := must(w.Command(append([]string{"--json"}, args...)...).Output())(t)
			said[v.name] = append(said[v.name], jsonLeaves(t, output))
		}
	}
	for i, args := range reads {
		for _, leaf := range said["earlier"][i] {
			// A terminal's output has the time at which it is read.
			timeOfReading := slices.Contains(args, "term") && strings.Contains(leaf, ".time=")
			if !slices.Contains(said["today"][i], leaf) && !timeOfReading {
				t.Errorf("%q no longer gives %s", args, leaf)
			}
		}
	}

	_, _ = w.JSON("", startRemoved...)
	want(t, "runs of a removed session's command", w.host.Run(t, "cat runs"), "x")
	w.ok("resume", "ended")
	want(t, "the reply after a resume", w.talk("ended", "play"), "All is well.")
}
