package endpoint

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// inheritVar is the environment variable that holds the lock's handle, the pipe's handle and the pipe's name.
const inheritVar = "ORCA_CTL_ENDPOINT"

// nameFile holds the pipe's name. That is new at each start, so nobody can take it beforehand.
func (e Endpoint) nameFile() string { return string(e) + ".pipe" }

func (e Endpoint) connect(ctx context.Context) (net.Conn, error) {
	name, err := os.ReadFile(e.nameFile())
	if err != nil {
		return nil, err
	}
	return dialOwnPipe(string(name), func() bool { return ctx.Err() == nil && e.Served() })
}

// detach makes the pipe, and starts the command with it and the lock.
func (e Endpoint) detach(lock *os.File, cmd *spawn.Cmd) error {
	name := `\\.\pipe\orca-ctl-` + rand.Text()
	pipe, err := createPipe(name, windows.FILE_FLAG_FIRST_PIPE_INSTANCE)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(pipe)
	if err := os.WriteFile(e.nameFile(), []byte(name), 0o600); err != nil {
		return err
	}
	cmd.Inherit = []windows.Handle{windows.Handle(lock.Fd()), pipe}
	cmd.HandleEnv = func(handles []windows.Handle) []string {
		return []string{"TMP=" + os.TempDir(), fmt.Sprintf("%s=%d %d %s", inheritVar, handles[0], handles[1], name)}
	}
	if err = cmd.Start(); err == nil && cmd.DetachErr != nil {
		fmt.Fprintln(cmd.Stderr, "this process will end with the one that started it:", cmd.DetachErr)
	}
	return err
}

// Inherit takes over the endpoint that Reach started this process for. The
// lock stays with the process until it ends.
func Inherit() (net.Listener, error) {
	var lock, pipe windows.Handle
	var name string
	if _, err := fmt.Sscan(os.Getenv(inheritVar), &lock, &pipe, &name); err != nil {
		return nil, startedByHand(err)
	}
	for _, handle := range []windows.Handle{lock, pipe} {
		if err := windows.SetHandleInformation(handle, windows.HANDLE_FLAG_INHERIT, 0); err != nil {
			return nil, startedByHand(err)
		}
	}
	return listenPipe(name, pipe)
}
