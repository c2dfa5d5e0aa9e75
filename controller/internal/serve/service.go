package serve

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// restartSeconds is the pause before a failed service starts again. Its failure may be a refused login to the relay.
	restartSeconds = 30
	// serviceStartTimeout bounds a service's start, which may include a first dial of the relay.
	serviceStartTimeout = 20 * time.Second
)

// serviceEnv is what a service keeps of the installing shell's environment. None of it is a secret.
var serviceEnv = []string{
	"PATH", "SHELL", "LANG", "ORCA_CTL_HOME", "ORCA_CTL_SSH_CONFIG",
	"XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME",
}

// Service is a server under the user's service manager.
type Service struct {
	// File is its definition.
	File string
	// Logs says where its output is.
	Logs string

	store             Store
	role              Role
	env               []string
	text              func(argv, env []string) string
	stop, start, drop [][]string
}

// FindService returns the service of a store, installed or not. Each ORCA_CTL_HOME has its own.
func FindService(store Store, role Role, env []string) (*Service, error) {
	s := &Service{store: store, role: role, env: env}
	name, home := "orca-ctl-"+string(role), environ.Get(env, "HOME")
	if environ.Get(env, "ORCA_CTL_HOME") != "" {
		name += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(store)))
	}
	switch runtime.GOOS {
	case "linux":
		settings := environ.Get(env, "XDG_CONFIG_HOME")
		if settings == "" {
			settings = filepath.Join(home, ".config")
		}
		name += ".service"
		systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
		s.File, s.Logs = filepath.Join(settings, "systemd", "user", name), "journalctl --user -u "+name
		s.text = func(argv, env []string) string { return systemdUnit(role.description(), argv, env) }
		s.stop, s.drop = [][]string{systemctl("stop", name)}, [][]string{systemctl("disable", name)}
		s.start = [][]string{systemctl("daemon-reload"), systemctl("enable", "--now", name)}
	case "darwin":
		domain, log := "gui/"+strconv.Itoa(os.Getuid()), store.path(string(role)+".log")
		s.File, s.Logs = filepath.Join(home, "Library", "LaunchAgents", name+".plist"), "tail "+plain.Quote(log)
		s.text = func(argv, env []string) string { return launchdJob(name, log, argv, env) }
		s.stop, s.start = [][]string{{"launchctl", "bootout", domain + "/" + name}}, [][]string{{"launchctl", "bootstrap", domain, s.File}}
	default:
		return nil, wire.Errorf(wire.CodeUnsupported, "a service is installed only under systemd and launchd; put a shortcut to `orca-ctl %s` in your Startup folder", role)
	}
	return s, nil
}

// Install makes argv the service, starts it, and waits until it serves.
func (s *Service) Install(ctx context.Context, argv []string) error {
	_ = s.run(ctx, s.stop) // There may be none yet.
	if !await(ctx, time.Second, func() bool { return !s.store.Running(ctx, s.role, 0) }) {
		return s.role.errRunning()
	}
	var env []string
	for _, name := range serviceEnv {
		value := environ.Get(s.env, name)
		if strings.HasPrefix(name, "ORCA_") && value != "" && value != "none" {
			value, _ = filepath.Abs(value)
		}
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	if err := os.MkdirAll(filepath.Dir(s.File), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(s.File, []byte(s.text(argv, env)), 0o600); err != nil {
		return err
	}
	if err := s.run(ctx, s.start); err != nil {
		_ = os.Remove(s.File)
		return wire.Errorf(wire.CodeUnsupported, "%v; without a user's service manager, run `orca-ctl %s` under tmux or nohup", err, s.role)
	}
	if !s.store.Running(ctx, s.role, serviceStartTimeout) {
		return wire.Errorf(wire.CodeFailed, "the service is installed, but has not come up; see `%s`", s.Logs)
	}
	return nil
}

// Uninstall ends and removes the service, and reports whether there was one.
func (s *Service) Uninstall(ctx context.Context) (bool, error) {
	if _, err := os.Stat(s.File); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err := s.run(ctx, slices.Concat(s.stop, s.drop)); err != nil && s.store.Running(ctx, s.role, 0) {
		return true, err
	}
	return true, os.Remove(s.File)
}

// EndsAtLogout reports whether systemd stops the user's services with the last login.
func (s *Service) EndsAtLogout() bool {
	_, err := os.Stat(filepath.Join("/var/lib/systemd/linger", environ.Get(s.env, "USER")))
	return runtime.GOOS == "linux" && err != nil
}

func (s *Service) run(ctx context.Context, commands [][]string) error {
	for _, argv := range commands {
		cmd := spawn.Command(ctx, argv[0], argv[1:]...)
		cmd.Env = s.env
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %s", strings.Join(argv, " "), plain.Line(err.Error()+" "+string(output)))
		}
	}
	return nil
}

func systemdUnit(description string, argv, env []string) string {
	quote := func(word string) string { return strconv.Quote(strings.ReplaceAll(word, "%", "%%")) }
	var unit strings.Builder
	unit.WriteString("[Unit]\nDescription=" + description + "\n\n[Service]\nExecStart=:") // The colon keeps a $ as it is.
	for _, word := range argv {
		unit.WriteString(quote(word) + " ")
	}
	for _, pair := range env {
		unit.WriteString("\nEnvironment=" + quote(pair))
	}
	fmt.Fprintf(&unit, "\nRestart=on-failure\nRestartSec=%d\n# Sessions outlive the service.\nKillMode=process\n\n[Install]\nWantedBy=default.target\n", restartSeconds)
	return unit.String()
}

func launchdJob(label, log string, argv, env []string) string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	element := func(name, text string) string { return "<" + name + ">" + escape(text) + "</" + name + ">" }
	var arguments, variables string
	for _, word := range argv {
		arguments += element("string", word)
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		variables += element("key", name) + element("string", value)
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key>%s
<key>ProgramArguments</key><array>%s</array>
<key>EnvironmentVariables</key><dict>%s</dict>
<key>StandardErrorPath</key>%s
<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
<key>ThrottleInterval</key><integer>%d</integer>
<key>ProcessType</key><string>Interactive</string>
<key>AbandonProcessGroup</key><true/>
</dict></plist>
`, element("string", label), arguments, variables, element("string", log), restartSeconds)
}
