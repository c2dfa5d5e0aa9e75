package spawn

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/private"
)

const (
	// Killed is the exit code of a process that was killed: what a shell gives for SIGKILL.
	Killed = 137
	// maxMembers bounds one listing of a job.
	maxMembers = 4096

	jobQuery     = 0x4
	jobTerminate = 0x8
)

var (
	kernel32      = windows.NewLazySystemDLL("kernel32.dll")
	createJob     = kernel32.NewProc("CreateJobObjectW")
	openJob       = kernel32.NewProc("OpenJobObjectW")
	resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
)

// Job is a job object: a process and all that it started.
type Job windows.Handle

// putInJob puts a suspended process in a new job, which only this user can open.
func putInJob(process windows.Handle, name string, limits uint32) (Job, error) {
	security, err := private.Attributes()
	if err != nil {
		return 0, err
	}
	var named *uint16
	if name != "" {
		named = wide(name)
	}
	// windows.CreateJobObject does not tell when the name was taken.
	handle, _, err := createJob.Call(uintptr(unsafe.Pointer(security)), uintptr(unsafe.Pointer(named)))
	job := Job(handle)
	if handle == 0 || name != "" && errors.Is(err, windows.ERROR_ALREADY_EXISTS) {
		job.Close()
		return 0, fmt.Errorf("make a job object: %w", err)
	}
	if err = job.limit(limits); err == nil {
		err = windows.AssignProcessToJobObject(windows.Handle(job), process)
	}
	if err != nil {
		job.Close()
		return 0, fmt.Errorf("the job object that this program runs in allows no job inside it (%w), so what a child starts could not be ended; start orca-ctl outside that sandbox", err)
	}
	return job, nil
}

// OpenJob finds a job by its name, which lasts while any process has a handle of it.
func OpenJob(name string) (Job, error) {
	handle, _, err := openJob.Call(jobQuery|jobTerminate, 0, uintptr(unsafe.Pointer(wide(name))))
	if handle == 0 {
		return 0, err
	}
	return Job(handle), nil
}

func (j Job) limit(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(windows.Handle(j), windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// Members lists the pids in the job.
func (j Job) Members() []int {
	list := new(struct {
		assigned, listed uint32
		pids             [maxMembers]uintptr
	})
	_ = windows.QueryInformationJobObject(windows.Handle(j), windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	var pids []int
	for _, pid := range list.pids[:min(list.listed, maxMembers)] {
		pids = append(pids, int(pid))
	}
	return pids
}

// Kill ends every member, and does not wait for them.
func (j Job) Kill() error { return windows.TerminateJobObject(windows.Handle(j), Killed) }

// Close gives up the handle.
func (j Job) Close() { _ = windows.CloseHandle(windows.Handle(j)) }

// resume needs no handle of the first thread, which os/exec does not keep.
func resume(process windows.Handle) error {
	if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}
