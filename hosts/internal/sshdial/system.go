package sshdial

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// NeedsSystemSSH names what the library cannot do for this host, or is empty.
func (s *Server) NeedsSystemSSH() string {
	if s.forceSystemSSH {
		return "the host's setting"
	}
	for c := s.config; c != nil; c = c.Jump {
		for _, keyword := range []string{
			"PKCS11Provider", "GSSAPIKeyExchange", "HostbasedAuthentication", "KnownHostsCommand",
			"RevokedHostKeys", "VerifyHostKeyDNS", "ProxyUseFdpass", "BindAddress", "BindInterface",
		} {
			if c.On(strings.ToLower(keyword)) {
				return keyword
			}
		}
		if s.source.SSH == "" {
			continue
		}
		if slices.ContainsFunc(c.Paths("identityfile"), isHardwareKey) {
			return "a hardware key"
		}
		if slices.ContainsFunc(c.Paths("controlpath"), isListening) {
			return "a ControlMaster"
		}
	}
	return ""
}

func isHardwareKey(path string) bool {
	if key := publicHalf(path); key != nil {
		return strings.HasPrefix(key.Type(), "sk-")
	}
	content, _ := os.ReadFile(path)
	_, err := ssh.ParseRawPrivateKey(content)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		return strings.HasPrefix(locked.PublicKey.Type(), "sk-")
	}
	return err != nil && strings.Contains(err.Error(), "unhandled key type")
}

func isListening(socket string) bool {
	conn, err := net.DialTimeout("unix", socket, time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// systemSSH carries each command over a run of the user's ssh.
type systemSSH struct {
	server  *Server
	askpass *askpass
	pipe.SingleChild
}

func (s *Server) openSystemSSH(a *attempt.Attempt, reason string) (*systemSSH, error) {
	if s.source.SSH == "" {
		return nil, wire.Errorf(wire.CodeBadConfig, "%s needs OpenSSH's ssh, and there is none on PATH; install it", reason)
	}
	askpass, err := listenAskpass(a, s.config.Login()+s.config.Route())
	if err != nil {
		return nil, attempt.LocalFailure("prepare for ssh's questions", err)
	}
	return &systemSSH{server: s, askpass: askpass}, nil
}

func (s *systemSSH) stopAsking() { s.askpass.close(s.IsOpen()) }

// windowsServers has the key of each host that turned out to run Windows.
var windowsServers sync.Map

// OnWindows has to ask, since ssh does not pass on the server's greeting. It does so only once sh has failed.
func (s *systemSSH) OnWindows(a *attempt.Attempt, shellFailed bool) bool {
	if !shellFailed {
		_, known := windowsServers.Load(s.server.Key())
		return known
	}
	p, err := s.Start(a, []string{"cmd.exe", "/d", "/c", "ver"})
	if err != nil {
		return false
	}
	output, _ := io.ReadAll(io.LimitReader(p.Stdout, attempt.MaxStartupOutput))
	if !strings.Contains(string(output), "Microsoft Windows") {
		return false
	}
	windowsServers.Store(s.server.Key(), true)
	return true
}

func (s *systemSSH) Start(a *attempt.Attempt, words []string) (*pipe.Process, error) {
	command, err := remoteCommand(words)
	if err != nil {
		return nil, err
	}
	return s.run(a, nil, command)
}

func (s *systemSSH) StartSFTP(a *attempt.Attempt) (*pipe.Process, error) {
	return s.run(a, []string{"-s"}, "sftp")
}

// afterRead calls a function each time a read has ended.
type afterRead struct {
	io.Reader
	then func()
}

func (h afterRead) Read(p []byte) (int, error) {
	defer h.then()
	return h.Reader.Read(p)
}

func (s *systemSSH) run(a *attempt.Attempt, options []string, command string) (*pipe.Process, error) {
	a.Progress("connecting")
	slots, err := a.Enter(systemPools(s.server.config)...)
	if err != nil {
		return nil, err
	}
	a.Await("ssh to log in and run a command", connectTimeout(s.server.config)+attempt.LoginTimeout)
	s.askpass.newLogin()
	args := slices.Concat(s.server.source.Args(), options, pipeOptions(s.server.config), s.server.config.Name.Args(), []string{command})
	banner := &banner{attempt: a, config: s.server.config}
	prepare := func(cmd *spawn.Cmd) { s.askpass.offer(cmd); banner.watch(cmd) }
	run, err := s.Replace(func() (*pipe.Child, error) {
		return pipe.StartChild(s.server.shell, prepare, s.server.source.SSH, args...)
	})
	if err != nil {
		slots.Free()
		return nil, wire.Errorf(wire.CodeBadConfig, "run ssh: %v; check your PATH", err)
	}
	run.Stdout.Reset(afterRead{run.Output, sync.OnceFunc(func() { slots.Free(); banner.stopWatching() })}) // Output, or its end, shows that the login is over.
	run.Wait = func() (string, error) {
		<-run.Exited
		// ssh exits with 255 for its own failures, and also for a command that a signal killed.
		if code := run.State.ExitCode(); code == 255 || code < 0 {
			if err := s.explain(&run.Stderr); !run.Reported || linkTrouble(run.Stderr.String()) {
				return "", err
			}
		}
		return run.State.String(), nil
	}
	return &run.Process, nil
}

// pipeOptions turn off all that the config may ask for besides a clean pipe.
func pipeOptions(c *sshconfig.Config) []string {
	options := []string{
		"ClearAllForwardings=yes", "PermitLocalCommand=no", "ControlMaster=no", "LogLevel=INFO",
		"NoHostAuthenticationForLocalhost=no",
	}
	if c.Route() == "" { // Otherwise it would run while someone answers a jump host's questions.
		options = append(options, fmt.Sprintf("ConnectTimeout=%.0f", connectTimeout(c).Seconds()))
	}
	if !c.On("stricthostkeychecking") {
		options = append(options, "StrictHostKeyChecking=accept-new") // "no" would let a changed key through.
	}
	// An old ssh refuses these keywords, so they are given only to one that printed them.
	for _, option := range []string{"RemoteCommand=none", "SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"} {
		if keyword, _, _ := strings.Cut(option, "="); len(c.All(strings.ToLower(keyword))) > 0 {
			options = append(options, option)
		}
	}
	if files := c.KnownHosts("userknownhostsfile"); len(files) > 0 { // They may be under a HOME that ssh ignores.
		options = append(options, `UserKnownHostsFile="`+strings.ReplaceAll(strings.Join(files, `" "`), "%", "%%")+`"`)
	}
	args := []string{"-T", "-x"}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	return args
}

func linkTrouble(stderr string) bool {
	return pipe.Mentions(stderr, "Connection ", "Broken pipe", "not responding", "Received disconnect", "mux_client")
}

func (s *systemSSH) explain(stderr *pipe.Tail) error {
	output, c := stderr.String(), s.server.config
	if err := sshRefusal(stderr, s.askpass); err != nil {
		return err
	}
	if pipe.Mentions(output, "Name or service not known", "nodename nor servname", "Name does not resolve", "No such host is known") && c.Route() == "" && !s.server.configured(c) {
		return noSuchHost(c)
	}
	return attempt.Unreachable("ssh failed%s", stderr.Quote())
}

// sshRefusal looks in ssh's messages, which are never translated, for a failure that a retry would not fix.
func sshRefusal(stderr *pipe.Tail, questions *askpass) error {
	switch output := stderr.String(); {
	case pipe.Mentions(output, "IDENTIFICATION HAS CHANGED", "REVOKED HOST KEY", "revoked by file"):
		if place := regexp.MustCompile(`Offending \S+ key in (.+:\d+)`).FindStringSubmatch(output); place != nil {
			return wire.Errorf(wire.CodeHostKeyChanged, "the host's key is not the one at %s, so someone may be intercepting the connection; if the change is expected, remove that line", plain.Line(place[1]))
		}
		return wire.Errorf(wire.CodeHostKeyChanged, "ssh refused the host's key%s; ask the host's administrator", stderr.Quote())
	case pipe.Mentions(output, "Host key verification failed"):
		return wire.Errorf(wire.CodeHostKeyUnknown, "the host's key is not in known_hosts%s; confirm it from a terminal, or verify it and add it there", stderr.Quote())
	case pipe.Mentions(output, "Permission denied (", "Too many authentication failures"):
		if err := questions.refused(); err != nil {
			return err
		}
		return wire.Errorf(wire.CodeAuthFailed, "the host refused the login%s; check User and IdentityFile in your SSH config, and authorized_keys on the host", stderr.Quote())
	case pipe.Mentions(output, "Unable to negotiate", "Bad configuration option", "administratively prohibited"):
		return wire.Errorf(wire.CodeBadConfig, "ssh failed%s; correct your SSH config", stderr.Quote())
	}
	return nil
}
