//go:build unix

package endpoint

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

const (
	// maxSocketPath is the shortest limit among the platforms.
	maxSocketPath = 100

	lockFD     = 3
	listenerFD = 4
)

func (e Endpoint) socket() string { return string(e) + ".sock" }

func (e Endpoint) connect(context.Context) (socket net.Conn, err error) {
	err = e.withShortPath(func(address *net.UnixAddr) (err error) {
		socket, err = net.DialUnix("unix", nil, address)
		return err
	})
	return socket, err
}

// detach listens, and starts the command with the lock and the listener.
func (e Endpoint) detach(lock *os.File, cmd *spawn.Cmd) error {
	listener, err := e.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	closeInheritedOnExec()
	cmd.ExtraFiles = []*os.File{lock, listener}
	return cmd.Start()
}

// closeInheritedOnExec keeps children from inheriting the descriptors above stderr that this process was given, such as
// a script's pipe or lock, or the one that keeps an AppImage mounted.
func closeInheritedOnExec() {
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

func (e Endpoint) listen() (file *os.File, err error) {
	if err := os.Remove(e.socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err = e.withShortPath(func(address *net.UnixAddr) error {
		listener, err := net.ListenUnix("unix", address)
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		defer listener.Close()
		if err := os.Chmod(e.socket(), 0o600); err != nil {
			return err
		}
		file, err = listener.File()
		return err
	})
	return file, err
}

// withShortPath calls use with an address for the socket, through a temporary symbolic link if the real path is too
// long for a socket address.
func (e Endpoint) withShortPath(use func(*net.UnixAddr) error) error {
	path := e.socket()
	if len(path) > maxSocketPath {
		private, err := os.MkdirTemp("/tmp", "orca")
		if err != nil {
			return err
		}
		defer os.RemoveAll(private)
		link := filepath.Join(private, "d")
		if err := os.Symlink(filepath.Dir(path), link); err != nil {
			return err
		}
		path = filepath.Join(link, filepath.Base(path))
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}

// Inherit takes over the endpoint that Reach started this process for. The
// lock stays with the process until it ends.
func Inherit() (net.Listener, error) {
	syscall.CloseOnExec(lockFD)
	file := os.NewFile(listenerFD, "endpoint")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, startedByHand(err)
	}
	return listener, nil
}
