//go:build unix

package sshdial

import (
	"net"
	"os"
	"path/filepath"
)

// The system ssh runs this program through a link of this name, beside the socket of the attempt.
const (
	askpassName   = "orca-ctl-askpass"
	askpassSocket = "socket"
)

func startedToAsk() bool { return filepath.Base(os.Args[0]) == askpassName }

func dialAskpass() (net.Conn, error) {
	return net.Dial("unix", filepath.Join(filepath.Dir(os.Args[0]), askpassSocket))
}

// listen opens the socket that the program connects to when ssh runs it.
func (p *askpass) listen(program string) error {
	dir, err := os.MkdirTemp("/tmp", "orca-ctl-ask-") // TMPDIR may be too long for a socket.
	if err != nil {
		return err
	}
	link := filepath.Join(dir, askpassName)
	p.env, p.cleanup = []string{"SSH_ASKPASS=" + link}, func() { os.RemoveAll(dir) }
	if err = os.Symlink(program, link); err == nil {
		p.listener, err = net.Listen("unix", filepath.Join(dir, askpassSocket))
	}
	if err != nil {
		p.cleanup()
	}
	return err
}
