package proc

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// stateZombie is SZOMB in sys/proc.h.
const stateZombie = 5

func machineID() string { return "" }

// hardwareID is the UUID of gethostuuid(2), or empty if the kernel does not give it.
func hardwareID() string {
	var uuid [16]byte
	wait := unix.Timespec{Sec: 1}
	//nolint:staticcheck // The call has no wrapper in x/sys, and the agent is built without cgo.
	if _, _, errno := unix.Syscall(unix.SYS_GETHOSTUUID, uintptr(unsafe.Pointer(&uuid)), uintptr(unsafe.Pointer(&wait)), 0); errno != 0 || uuid == [16]byte{} {
		return ""
	}
	return hex.EncodeToString(uuid[:])
}

func currentBoot() (Boot, error) {
	id, err := unix.Sysctl("kern.bootsessionuuid")
	return Boot{ID: id}, err
}

func lookup(pid int) (entry, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return entry{}, err
	}
	if len(rows) == 0 {
		return entry{}, errNoProcess
	}
	return entryOf(&rows[0]), nil
}

func entryOf(row *unix.KinfoProc) entry {
	return entry{
		Identity: Identity{PID: int(row.Proc.P_pid), Start: uint64(row.Proc.P_starttime.Nano())},
		parent:   int(row.Eproc.Ppid),
		zombie:   row.Proc.P_stat == stateZombie,
	}
}

func table() []entry {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	rows := make([]entry, len(all))
	for i := range all {
		rows[i] = entryOf(&all[i])
	}
	return rows
}

// Arguments returns those of a process, as far as they can be read.
func Arguments(pid int) []string {
	args, _ := startStrings(pid)
	return args
}

// Environment returns the variables that a process was started with, as far as they can be read.
func Environment(pid int) []string {
	_, env := startStrings(pid)
	return env
}

// startStrings reads kern.procargs2: the count of arguments, the program's
// path, padding, the arguments and the environment.
func startStrings(pid int) (args, env []string) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	all := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(int(binary.NativeEndian.Uint32(raw)), len(all))
	return all[:count], all[count:]
}

// sharesOurFiles reports whether a process belongs to this user.
func sharesOurFiles(pid int) bool {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && int(row.Eproc.Ucred.Uid) == unix.Geteuid()
}

// AdoptOrphans does nothing: macOS has no subreapers, so a Family's session and mark find them.
func AdoptOrphans() {}
