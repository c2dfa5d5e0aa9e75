package sshconfig

import (
	"cmp"
	"net"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/endpoint"
)

const (
	// defaultAgent is the pipe of Windows' ssh-agent service.
	defaultAgent = `\\.\pipe\openssh-ssh-agent`
	// programData is how Windows' OpenSSH writes that folder in a path.
	programData = "__PROGRAMDATA__"
)

func systemDir(sh shell.Shell) string { return nativePath(sh, programData+`\ssh`) }

func account(sh shell.Shell) user.User {
	found := user.User{Username: sh.Getenv("USERNAME"), HomeDir: sh.Getenv("USERPROFILE")}
	if current, err := user.Current(); err == nil {
		found.Uid, found.HomeDir = current.Uid, cmp.Or(found.HomeDir, current.HomeDir)
	}
	return found
}

func startsPath(word string) bool {
	return strings.ContainsAny(word[:1], `/\~%$`) || filepath.IsAbs(word) || strings.HasPrefix(word, programData)
}

func nativePath(sh shell.Shell, path string) string {
	if rest, ok := strings.CutPrefix(path, programData); ok {
		path = cmp.Or(sh.Getenv("ProgramData"), `C:\ProgramData`) + rest
	}
	return filepath.FromSlash(path)
}

// DialAgent connects to an ssh-agent, at a named pipe or a socket.
func DialAgent(socket string, timeout time.Duration) (net.Conn, error) {
	if name := filepath.FromSlash(socket); strings.HasPrefix(strings.ToLower(name), `\\.\pipe\`) {
		return endpoint.DialPipe(name, timeout)
	}
	return net.DialTimeout("unix", socket, timeout)
}
