package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const (
	// systemPID is the kernel's own process, which is made once in each boot.
	systemPID = 4
	// watchAccess is granted for every process of the same user, elevated or not.
	watchAccess = windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
)

func machineID() string {
	id, _ := machineGUID()
	return id
}

func machineGUID() (string, error) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Microsoft\Cryptography`, registry.QUERY_VALUE|registry.WOW64_64KEY)
	if err != nil {
		return "", err
	}
	defer key.Close()
	id, _, err := key.GetStringValue("MachineGuid")
	return id, err
}

// currentBoot does not use the boot time, which moves when the clock is set. A creation
// time is a date and not an uptime, so no identity recurs in a later boot anyway.
func currentBoot() (Boot, error) {
	id, err := machineGUID()
	if err != nil {
		return Boot{}, fmt.Errorf("read MachineGuid from the registry: %w", err)
	}
	rows, err := readTable()
	if err != nil {
		return Boot{}, err
	}
	if !slices.ContainsFunc(rows, func(row entry) bool { return row.PID == os.Getpid() && row.Start != 0 }) {
		return Boot{}, errors.New("the process table does not show when this process was created")
	}
	// Clones of one disk share their MachineGuid.
	hostname, err := os.Hostname()
	system, _ := rowOf(rows, systemPID)
	return Boot{ID: id, Namespace: hostname, Init: system.Start}, err
}

func lookup(pid int) (entry, error) {
	process, err := windows.OpenProcess(watchAccess, false, uint32(pid))
	if err != nil {
		// The table also shows processes that may not be opened, such as a service that has got the pid.
		rows, err := readTable()
		if err != nil {
			return entry{}, err
		}
		return rowOf(rows, pid)
	}
	defer windows.CloseHandle(process)
	// An ended process can be opened for as long as anyone has a handle of it.
	if state, _ := windows.WaitForSingleObject(process, 0); state == windows.WAIT_OBJECT_0 {
		return entry{}, errNoProcess
	}
	id, err := identityOf(process)
	return entry{Identity: id}, err
}

func identityOf(process windows.Handle) (Identity, error) {
	var created, unused windows.Filetime
	if err := windows.GetProcessTimes(process, &created, &unused, &unused, &unused); err != nil {
		return Identity{}, err
	}
	pid, err := windows.GetProcessId(process)
	return Identity{PID: int(pid), Start: uint64(created.HighDateTime)<<32 | uint64(created.LowDateTime)}, err
}

// open returns a handle of exactly this process, which keeps its pid from being reused.
func (id Identity) open(access uint32) (windows.Handle, error) {
	process, err := windows.OpenProcess(watchAccess|access, false, uint32(id.PID))
	if err != nil {
		return 0, err
	}
	if found, _ := identityOf(process); found != id {
		_ = windows.CloseHandle(process)
		return 0, errNoProcess
	}
	return process, nil
}

func rowOf(rows []entry, pid int) (entry, error) {
	if at := slices.IndexFunc(rows, func(row entry) bool { return row.PID == pid }); at >= 0 {
		return rows[at], nil
	}
	return entry{}, errNoProcess
}

func readTable() ([]entry, error) {
	var buffer []uint64
	size, err := uint32(128<<10), error(windows.STATUS_INFO_LENGTH_MISMATCH)
	for errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH) {
		buffer = make([]uint64, size/4) // Twice the size, as the table may grow meanwhile.
		err = windows.NtQuerySystemInformation(windows.SystemProcessInformation, unsafe.Pointer(&buffer[0]), uint32(len(buffer)*8), &size)
	}
	if err != nil {
		return nil, fmt.Errorf("list the processes: %w", err)
	}
	var rows []entry
	for at := unsafe.Pointer(&buffer[0]); ; {
		row := (*windows.SYSTEM_PROCESS_INFORMATION)(at)
		rows = append(rows, entry{
			Identity: Identity{PID: int(row.UniqueProcessID), Start: uint64(row.CreateTime)},
			parent:   int(row.InheritedFromUniqueProcessID),
		})
		if row.NextEntryOffset == 0 {
			return rows, nil
		}
		at = unsafe.Add(at, row.NextEntryOffset)
	}
}

// table returns the process table for searches. It ignores errors, which Here reports.
func table() []entry {
	rows, _ := readTable()
	return rows
}

// Arguments reads the command line from the process's memory, if that is allowed.
func Arguments(pid int) []string {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, uint32(pid))
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(process)
	// Addresses in another process are kept as integers, so that the garbage collector does not follow them.
	var basic [6]uintptr
	var parameters uintptr
	var line struct {
		bytes, _ uint16
		text     uintptr
	}
	read := func(from uintptr, to unsafe.Pointer, size uintptr) bool {
		return windows.ReadProcessMemory(process, from, (*byte)(to), size, nil) == nil
	}
	if windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) != nil ||
		!read(basic[1]+unsafe.Offsetof(windows.PEB{}.ProcessParameters), unsafe.Pointer(&parameters), unsafe.Sizeof(parameters)) ||
		!read(parameters+unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.CommandLine), unsafe.Pointer(&line), unsafe.Sizeof(line)) {
		return nil
	}
	text := make([]uint16, line.bytes/2+1)
	if !read(line.text, unsafe.Pointer(&text[0]), uintptr(line.bytes)) {
		return nil
	}
	args, _ := windows.DecomposeCommandLine(windows.UTF16ToString(text))
	return args
}

func hardwareID() string { return "" }

// sharesOurFiles is always false, so Holders finds nothing. It is not needed on Windows, where a holder's open files
// cannot be deleted.
func sharesOurFiles(int) bool { return false }
