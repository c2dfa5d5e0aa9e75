//go:build linux

package chaos

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A role is the part that a process plays on a test host.
type role string

const (
	roleInit     role = "init"
	roleListener role = "sshd"
	roleLogin    role = "login"
	roleGateway  role = "gateway"
	roleHolder   role = "holder"
	roleProvider role = "provider"
	roleOther    role = "other"
)

// A process is a running process. Zombies are left out.
type process struct {
	pid, parent int
	// started is its start time, which distinguishes it from others with its pid, also across reboots.
	started string
	role    role
	// session is the name of the folder that it runs in, or empty if that cannot be seen.
	session string
	command string
}

func (p process) is(other process) bool { return p.pid == other.pid && p.started == other.started }

// A table is a host's processes at about one moment. It is nil if the host was rebooting.
type table []process

func (t table) with(r role) table {
	return slices.DeleteFunc(slices.Clone(t), func(p process) bool { return p.role != r })
}

// table reads the host's /proc.
func (h *host) table() table {
	if !h.up.TryRLock() {
		return nil
	}
	defer h.up.RUnlock()
	proc, err := os.OpenRoot(h.Proc())
	if err != nil {
		return nil
	}
	defer proc.Close()
	dir, err := proc.Open(".")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	var all table
	for _, name := range names {
		if p, ok := readProcess(int(dir.Fd()), name); ok {
			all = append(all, p)
		}
	}
	for i, p := range all {
		// Until it runs its own program, a provider's child looks just like it.
		if p.role == roleProvider && slices.ContainsFunc(all, func(q process) bool { return q.pid == p.parent && q.command == p.command }) {
			all[i].role = roleOther
		}
	}
	return all
}

func readProcess(proc int, name string) (p process, ok bool) {
	var err error
	if p.pid, err = strconv.Atoi(name); err != nil {
		return p, false
	}
	var buffer [2048]byte
	stat := readAt(proc, name+"/stat", buffer[:])
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	// A process whose first thread has ended shows as a zombie while the others run.
	if len(fields) < 20 || fields[0] == "X" || fields[0] == "Z" && (fields[17] == "1" || fields[17] == "0") {
		return p, false
	}
	p.parent, _ = strconv.Atoi(fields[1])
	p.started = fields[19]
	p.command = strings.TrimSpace(strings.ReplaceAll(string(readAt(proc, name+"/cmdline", buffer[:])), "\x00", " "))
	if n, err := unix.Readlinkat(proc, name+"/cwd", buffer[:]); err == nil {
		p.session = filepath.Base(string(buffer[:n]))
	}
	has := func(text string) bool { return strings.Contains(p.command, text) }
	switch leader := fields[3] == name; {
	case p.pid == 1 || p.session == "testhost":
		p.role = roleInit
	case has("[listener]"):
		p.role = roleListener
	case strings.HasPrefix(p.command, "sshd"):
		p.role = roleLogin
	case strings.HasPrefix(p.command, stateFolder) && has(" serve "):
		p.role = roleGateway
	case strings.HasPrefix(p.command, stateFolder) && has(" hold "):
		p.role = roleHolder
	case leader && strings.HasPrefix(p.session, sessionPrefix) && (has("stream-json") || has("app-server")):
		p.role = roleProvider
	default:
		p.role = roleOther
	}
	return p, true
}

// readAt returns the start of a file, or nothing if its process has gone.
func readAt(dir int, path string, buffer []byte) []byte {
	fd, err := unix.Openat(dir, path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buffer)
	return buffer[:max(n, 0)]
}

// signal sends a signal, and reports whether the process was still there to get it.
func (h *host) signal(p process, signal unix.Signal) bool {
	h.up.RLock()
	defer h.up.RUnlock()
	proc, err := os.Open(h.Proc())
	if err != nil {
		return false
	}
	defer proc.Close()
	name := strconv.Itoa(p.pid)
	handle, err := unix.Openat(int(proc.Fd()), name, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(handle)
	now, ok := readProcess(int(proc.Fd()), name)
	return ok && now.is(p) && unix.PidfdSendSignal(handle, signal, nil, 0) == nil
}

// ownProcesses returns the processes that orca-ctl has started on the host, directly or not.
func (t table) ownProcesses() table {
	return slices.DeleteFunc(slices.Clone(t), func(p process) bool { return p.role == roleInit || p.role == roleListener || p.role == roleLogin })
}
