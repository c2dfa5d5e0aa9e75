package proc

import (
	"encoding/binary"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// stateZombie is SZOMB in sys/proc.h.
const stateZombie = 5

// machineID is empty: the hardware's UUID is only to be had through IOKit.
func machineID() string { return "" }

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

// Arguments gives those of a process, as far as they can be read.
func Arguments(pid int) []string {
	args, _ := startStrings(pid)
	return args
}

// Environment gives the variables that a process was started with, as far as they can be read.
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

// exitSignal opens a descriptor that becomes readable when the process ends.
func exitSignal(pid int) (int, error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return 0, err
	}
	unix.CloseOnExec(queue)
	exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	if _, err := unix.Kevent(queue, []unix.Kevent_t{exit}, nil, nil); err != nil {
		return 0, errors.Join(err, unix.Close(queue))
	}
	return queue, nil
}

// AdoptOrphans does nothing: macOS has no subreapers, so a Family's mark finds them.
func AdoptOrphans() {}
