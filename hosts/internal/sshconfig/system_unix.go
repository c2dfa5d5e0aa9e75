//go:build unix

package sshconfig

import (
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
)

// defaultAgent is where the ssh-agent listens when nothing names it.
const defaultAgent = ""

// systemDir holds the configuration of the whole machine.
func systemDir(shell.Shell) string { return "/etc/ssh" }

func account(sh shell.Shell) user.User {
	uid := strconv.Itoa(os.Getuid())
	if found, err := user.LookupId(uid); err == nil {
		return *found
	}
	return user.User{Uid: uid, Username: sh.Getenv("USER"), HomeDir: sh.Getenv("HOME")}
}

func startsPath(word string) bool { return strings.ContainsAny(word[:1], "/~%$") }

// nativePath spells a path from ssh as this platform does.
func nativePath(_ shell.Shell, path string) string { return path }

// DialAgent connects to an ssh-agent.
func DialAgent(socket string, timeout time.Duration) (net.Conn, error) {
	return net.DialTimeout("unix", socket, timeout)
}
