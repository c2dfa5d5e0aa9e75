package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func machineID() string {
	id, _ := os.ReadFile("/etc/machine-id")
	return string(bytes.TrimSpace(id))
}

func hardwareID() string { return "" }

func currentBoot() (Boot, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return Boot{}, err
	}
	// A /proc mounted for another pid namespace would describe other processes.
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return Boot{}, errors.New("/proc does not show this process")
	}
	init, _ := lookup(1)
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return Boot{ID: string(bytes.TrimSpace(id)), Init: init.Start, Namespace: namespace}, nil
}

func lookup(pid int) (entry, error) {
	stat, err := os.ReadFile(procFile(pid, "stat"))
	if err == nil {
		return parseStat(pid, stat)
	}
	// hidepid hides a live process that changed its user, but a signal still finds it.
	if errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
		return entry{}, errNoProcess
	}
	return entry{}, err
}

// parseStat reads proc_pid_stat(5). The program's name may hold any character,
// so fields are counted from its closing bracket.
func parseStat(pid int, stat []byte) (entry, error) {
	const state, parent, threads, start = 0, 1, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= start {
		return entry{}, fmt.Errorf("the stat of pid %d is cut short", pid)
	}
	row := entry{Identity: Identity{PID: pid}}
	// A process whose first thread has ended shows as a zombie while the others run on.
	row.zombie = fields[state] == "X" || fields[state] == "Z" && (fields[threads] == "1" || fields[threads] == "0")
	var parentErr, startErr error
	row.parent, parentErr = strconv.Atoi(fields[parent])
	row.Start, startErr = strconv.ParseUint(fields[start], 10, 64)
	return row, errors.Join(parentErr, startErr)
}

func table() []entry {
	files, _ := os.ReadDir("/proc")
	var rows []entry
	for _, file := range files {
		if pid, err := strconv.Atoi(file.Name()); err == nil {
			if row, err := lookup(pid); err == nil {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// Arguments returns those of a process, as far as they can be read.
func Arguments(pid int) []string { return nulSeparated(procFile(pid, "cmdline")) }

// Environment returns the variables that a process was started with, as far as they can be read.
func Environment(pid int) []string { return nulSeparated(procFile(pid, "environ")) }

func nulSeparated(path string) []string {
	content, _ := os.ReadFile(path)
	return strings.Split(string(content), "\x00")
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// sharesOurFiles reports whether a process is this user's, and outside any container that this one is not in.
func sharesOurFiles(pid int) bool {
	var process, theirs, ours unix.Stat_t
	return errors.Join(unix.Stat(procFile(pid, ""), &process), unix.Stat(procFile(pid, "root"), &theirs), unix.Stat("/", &ours)) == nil &&
		int(process.Uid) == os.Geteuid() && theirs.Dev == ours.Dev && theirs.Ino == ours.Ino
}

// AdoptOrphans makes this process the parent of its descendants whose own
// parents die, so that none can leave its tree. Emulators may refuse it.
func AdoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
