package spawn

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	// wmiTimeout covers a cold start of PowerShell and of WMI's provider host.
	wmiTimeout = 20 * time.Second
	// wmiScript prints the pid of a process that never runs. Its flags are
	// CREATE_SUSPENDED, DETACHED_PROCESS, and CREATE_BREAKAWAY_FROM_JOB for WMI's own job.
	wmiScript = `$ErrorActionPreference = 'Stop'; ` +
		`$how = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly -Property @{CreateFlags = [uint32]0x100000C}; ` +
		`$made = Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments @{CommandLine = [Environment]::SystemDirectory + '\cmd.exe'; ProcessStartupInformation = $how}; ` +
		`if ($made.ReturnValue) { 'Win32_Process.Create gave ' + $made.ReturnValue } else { $made.ProcessId }`
)

var isProcessInJob = kernel32.NewProc("IsProcessInJob")

// startDetached starts the child outside our job, which sshd kills when the channel closes.
func (c *Cmd) startDetached() error {
	attributes := c.SysProcAttr
	console := uint32(windows.DETACHED_PROCESS)
	if c.Console {
		console = windows.CREATE_NO_WINDOW
	}
	attributes.CreationFlags |= console | windows.CREATE_NEW_PROCESS_GROUP
	parent := windows.CurrentProcess()
	if mayBreakAway() {
		attributes.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	} else if wmiParent, err := startWMIParent(); err != nil {
		c.DetachErr = detachError(err)
	} else {
		defer terminate(wmiParent)
		// A child is in the jobs of the process that is named as its parent.
		parent, attributes.ParentProcess = wmiParent, syscall.Handle(wmiParent)
	}
	var childHandles []windows.Handle
	for _, handle := range c.Inherit {
		var copied windows.Handle
		if err := windows.DuplicateHandle(windows.CurrentProcess(), handle, parent, &copied, 0, true, windows.DUPLICATE_SAME_ACCESS); err != nil {
			return err
		}
		defer func() { _ = windows.DuplicateHandle(parent, copied, 0, nil, 0, false, windows.DUPLICATE_CLOSE_SOURCE) }()
		childHandles = append(childHandles, copied)
		attributes.AdditionalInheritedHandles = append(attributes.AdditionalInheritedHandles, syscall.Handle(copied))
	}
	if c.HandleEnv != nil {
		c.Env = append(c.Environ(), c.HandleEnv(childHandles)...)
	}
	return c.Cmd.Start()
}

// CheckDetach returns an error if Detached children could not leave this process's job.
func CheckDetach() error {
	if mayBreakAway() {
		return nil
	}
	wmiParent, err := startWMIParent()
	if err != nil {
		return detachError(err)
	}
	terminate(wmiParent)
	return nil
}

func detachError(wmi error) error {
	return fmt.Errorf("its job object lets no process leave, and WMI started none outside it (%w)", wmi)
}

// mayBreakAway tests breaking away on a process that never runs, since an exec.Cmd can be started only once.
var mayBreakAway = sync.OnceValue(func() bool {
	var inJob int32
	if _, _, _ = isProcessInJob.Call(uintptr(windows.CurrentProcess()), 0, uintptr(unsafe.Pointer(&inJob))); inJob == 0 {
		return true
	}
	const flags = windows.CREATE_BREAKAWAY_FROM_JOB | windows.CREATE_SUSPENDED | windows.DETACHED_PROCESS
	startup, trial := windows.StartupInfo{Cb: uint32(unsafe.Sizeof(windows.StartupInfo{}))}, windows.ProcessInformation{}
	err := windows.CreateProcess(wide(Interpreter()), nil, nil, nil, false, flags, nil, nil, &startup, &trial)
	if err == nil {
		_ = windows.CloseHandle(trial.Thread)
		terminate(trial.Process)
	}
	return !errors.Is(err, windows.ERROR_ACCESS_DENIED)
})

// startWMIParent has the WMI service start a process, which is therefore outside our jobs. WMI cannot pass handles, so
// that process only serves as the child's parent.
func startWMIParent() (windows.Handle, error) {
	ctx, cancel := context.WithTimeout(context.Background(), wmiTimeout)
	defer cancel()
	output, err := Command(ctx, inSystem(`WindowsPowerShell\v1.0\powershell.exe`), "-NoProfile", "-NonInteractive", "-Command", wmiScript).CombinedOutput()
	pid, notPID := strconv.ParseUint(strings.TrimSpace(string(output)), 10, 32)
	if err != nil || notPID != nil {
		return 0, errors.Join(err, fmt.Errorf("PowerShell said %q", plain.Brief(string(output), 200)))
	}
	return windows.OpenProcess(windows.PROCESS_CREATE_PROCESS|windows.PROCESS_DUP_HANDLE|windows.PROCESS_TERMINATE, false, uint32(pid))
}

func terminate(process windows.Handle) {
	_ = windows.TerminateProcess(process, 0)
	_ = windows.CloseHandle(process)
}
