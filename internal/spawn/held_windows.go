package spawn

import (
	"os"
	"os/exec"
	"sort"
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

var setControlHandler = kernel32.NewProc("SetConsoleCtrlHandler")

// Terminal is a program's side of a pseudo console.
type Terminal = *Console

// Console is a pseudo console, which its maker closes.
type Console struct{ Handle windows.Handle }

// Hold describes a child that is created suspended and runs later. It has either a Terminal or Pipes.
type Hold struct {
	Path, Dir string
	Args, Env []string
	Pipes     [3]*os.File
	Terminal  Terminal
	// JobName names the job of the child that has this handle.
	JobName func(windows.Handle) (string, error)
}

// Held is a child in a job that nothing can leave. Until Release it has run
// nothing, and ends when this process does. Its owner closes both handles.
type Held struct {
	Process windows.Handle
	Job     Job
}

// Start makes the child. os/exec could not give it a pseudo console.
func (h Hold) Start() (*Held, error) {
	// os/exec drops repeated names, and adds the SYSTEMROOT without which Winsock does not load.
	env := (&exec.Cmd{Env: append([]string{}, h.Env...)}).Environ()
	program, line, err := commandLine(h.Path, h.Args, env, h.Dir)
	if err != nil {
		return nil, err
	}
	held := new(Held)
	if held.Process, err = h.create(program, line, env); err != nil {
		return nil, err
	}
	name, err := h.JobName(held.Process)
	if err == nil {
		// Breaking away is not allowed, because Git's bash does so for every command wherever it may.
		held.Job, err = putInJob(held.Process, name, windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	}
	if err != nil {
		terminate(held.Process)
		return nil, err
	}
	return held, nil
}

func (h Hold) create(program, line string, env []string) (windows.Handle, error) {
	attributes, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return 0, err
	}
	defer attributes.Delete()
	// With a terminal the standard handles are null, or the child would get ours in place of the console's.
	startup := &windows.StartupInfoEx{StartupInfo: windows.StartupInfo{Flags: windows.STARTF_USESTDHANDLES}}
	startup.Cb, startup.ProcThreadAttributeList = uint32(unsafe.Sizeof(*startup)), attributes.List()
	flags := uint32(windows.CREATE_SUSPENDED | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT)
	if h.Terminal != nil {
		// A Detached process ignores Ctrl-C, and its children would inherit that.
		_, _, _ = setControlHandler.Call(0, 0)
		// This attribute's value is the handle itself, not its address.
		err = attributes.Update(windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, *(*unsafe.Pointer)(unsafe.Pointer(&h.Terminal.Handle)), unsafe.Sizeof(h.Terminal.Handle))
	} else {
		flags |= windows.CREATE_NO_WINDOW
		handles := new([3]windows.Handle)
		for i, pipe := range h.Pipes {
			self := windows.CurrentProcess()
			if err := windows.DuplicateHandle(self, windows.Handle(pipe.Fd()), self, &handles[i], 0, true, windows.DUPLICATE_SAME_ACCESS); err != nil {
				return 0, err
			}
			defer windows.CloseHandle(handles[i])
		}
		startup.StdInput, startup.StdOutput, startup.StdErr = handles[0], handles[1], handles[2]
		err = attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(handles), unsafe.Sizeof(*handles))
	}
	if err != nil {
		return 0, err
	}
	var made windows.ProcessInformation
	err = windows.CreateProcess(wide(program), wide(line), nil, nil, h.Terminal == nil, flags, environmentBlock(env), wide(h.Dir), &startup.StartupInfo, &made)
	if err != nil {
		return 0, err
	}
	_ = windows.CloseHandle(made.Thread)
	return made.Process, nil
}

func wide(text string) *uint16 { return &utf16.Encode([]rune(text + "\x00"))[0] }

// environmentBlock is sorted by name, as CreateProcess asks.
func environmentBlock(env []string) *uint16 {
	name := func(pair string) string { return strings.ToUpper(pair[:max(0, strings.IndexByte(pair, '='))]) }
	sort.SliceStable(env, func(a, b int) bool { return name(env[a]) < name(env[b]) })
	return wide(strings.Join(env, "\x00") + "\x00")
}

// Release lets the child run. It gets a handle of its job, which can thus be
// found by name even after this process has died. With bound set, the job's
// members are killed once both this process and the child are gone.
func (h *Held) Release(bound bool) error {
	if err := windows.DuplicateHandle(windows.CurrentProcess(), windows.Handle(h.Job), h.Process, new(windows.Handle), jobQuery, false, 0); err != nil {
		return err
	}
	if !bound {
		if err := h.Job.limit(0); err != nil {
			return err
		}
	}
	return resume(h.Process)
}
