package deploy

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/pkg/sftp"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// windowsPlatform also serves Arm machines, which emulate it.
	windowsPlatform = "windows/amd64"
	// windowsState is under the profile folder, in which sshd starts every command.
	windowsState = ".local/state/orca-ctl"
)

// sshCarrier is a carrier that ends at an SSH server.
type sshCarrier interface {
	pipe.Carrier
	// OnWindows reports whether that server is known to be Windows'.
	OnWindows(a *attempt.Attempt, shellFailed bool) bool
	// StartSFTP starts its SFTP server.
	StartSFTP(a *attempt.Attempt) (*pipe.Process, error)
}

// startWindowsGateway runs the agent by its name, and uploads it only if that fails.
func (d *Deployer) startWindowsGateway(a *attempt.Attempt, server sshCarrier) (*pipe.Process, error) {
	if d.Command != nil {
		return nil, wire.Errorf(wire.CodeUnsupported, "a host's command cannot be run via Windows; use wsl:DISTRO@HOST, or ProxyJump to an SSH server in what it enters")
	}
	name, ok := d.Agents.Names()[windowsPlatform]
	if !ok {
		return nil, d.Unsupported(windowsPlatform)
	}
	state := path.Clean(strings.TrimPrefix(strings.ReplaceAll(cmp.Or(d.StateDir, windowsState), `\`, "/"), "~/"))
	if !hasDrive(state) && (path.IsAbs(state) || strings.Contains(state, ":")) {
		return nil, wire.Errorf(wire.CodeBadConfig, `the host runs Windows, where the state folder must be under the profile or start with a drive, as D:\orca does`)
	}
	program := path.Join(state, "bin", name)
	serve := []string{windowsPath(program), "serve", windowsPath(state)}
	for uploaded := false; ; uploaded = true {
		p, err := server.Start(a, serve)
		if err != nil {
			return nil, err
		}
		r, err := p.Next(rand.Text())
		switch {
		case err != nil:
			return nil, err
		case r.Word == pipe.ReportServing:
			return p, nil
		case uploaded:
			return nil, wire.Errorf(wire.CodeDeployFailed, "start %s: %s; check that sshd's DefaultShell is cmd or PowerShell, and that no policy or virus scanner stops programs there", serve[0], plain.Brief(r.Detail, 3*attempt.MaxQuoted))
		}
		if err := d.uploadToWindows(a, server, program); err != nil {
			return nil, err
		}
	}
}

func hasDrive(path string) bool { return len(path) >= 3 && path[1:3] == ":/" }

// windowsPath spells a path so that neither shell takes it for an option or a name to look up.
func windowsPath(path string) string {
	if !hasDrive(path) {
		path = "./" + path
	}
	return strings.ReplaceAll(path, "/", `\`)
}

// uploadToWindows uses SFTP alone, since neither shell can store a binary input.
func (d *Deployer) uploadToWindows(a *attempt.Attempt, server sshCarrier, program string) error {
	agent, err := d.loadAgent(a, windowsPlatform)
	if err != nil {
		return attempt.LocalFailure("prepare the agent", err)
	}
	content, err := agent.Unpack()
	if err != nil {
		return attempt.LocalFailure("unpack the agent", err)
	}
	p, err := server.StartSFTP(a)
	if err != nil {
		return err
	}
	defer p.Stdin.Close()
	a.Await("the host's SFTP server", attempt.StartTimeout)
	files, err := sftp.NewClientPipe(p.Stdout, p.Stdin)
	if err != nil {
		return wire.Errorf(wire.CodeDeployFailed, "start SFTP: %s%s; a Windows host needs `Subsystem sftp` in sshd_config, and a shell profile that prints nothing", plain.Line(err.Error()), p.Stderr.Quote())
	}
	if hasDrive(program) {
		program = "/" + program
	}
	switch err := installOverSFTP(a, files, program, content); {
	case errors.Is(err, sftp.ErrSSHFxConnectionLost):
		return attempt.Unreachable("the connection ended while uploading the agent")
	case err != nil:
		return wire.Errorf(wire.CodeDeployFailed, "install the agent in %s: %s; check that the disk has room, or set state_dir under [hosts.NAME] in config.toml to a folder of yours", path.Dir(program), plain.Line(err.Error()))
	}
	return nil
}

// installOverSFTP gives the file its name only once it has been read back whole.
func installOverSFTP(a *attempt.Attempt, files *sftp.Client, program string, content []byte) error {
	bin := path.Dir(program)
	if err := files.MkdirAll(bin); err != nil {
		return fmt.Errorf("make the folder: %w", err)
	}
	left, _ := files.ReadDir(bin)
	for _, file := range left {
		if isStaleUpload(file) {
			_ = files.Remove(path.Join(bin, file.Name()))
		}
	}
	temp := path.Join(bin, uploadPrefix+rand.Text())
	file, err := files.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	defer func() { _ = files.Remove(temp) }()
	a.Uploaded(0, len(content))
	if err := pipe.WritePieces(a, file, content); err != nil {
		return err
	}
	a.Await("the host to install the agent", installTimeout)
	if file, err = files.Open(temp); err != nil {
		return err
	}
	var arrived bytes.Buffer
	_, err = file.WriteTo(&arrived)
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	if !bytes.Equal(arrived.Bytes(), content) {
		return errors.New("the upload arrived damaged")
	}
	return replaceProgram(temp, program, files.Rename, files.Remove)
}

// uploadPrefix starts the name of a temporary file: an upload in progress, or an old agent that was moved aside.
const uploadPrefix = ".upload-"

func isStaleUpload(file fs.FileInfo) bool {
	return strings.HasPrefix(file.Name(), uploadPrefix) && time.Since(file.ModTime()) > time.Hour
}
