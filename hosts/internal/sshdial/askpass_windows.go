package sshdial

import (
	"net"
	"os"

	"orca-ctl.invalid/orca-ctl/internal/endpoint"
)

// askpassPipe is the variable that names the pipe of the attempt. Links need a privilege on Windows.
const askpassPipe = "ORCA_CTL_ASKPASS"

func startedToAsk() bool { return os.Getenv(askpassPipe) != "" }

func dialAskpass() (net.Conn, error) {
	return endpoint.DialPipe(os.Getenv(askpassPipe), sshAgentTimeout)
}

// listen opens the pipe that the program connects to when ssh runs it.
func (p *askpass) listen(program string) (err error) {
	if p.listener, err = endpoint.ListenPipe(); err == nil {
		p.env, p.cleanup = []string{"SSH_ASKPASS=" + program, askpassPipe + "=" + p.listener.Addr().String()}, func() {}
	}
	return err
}
