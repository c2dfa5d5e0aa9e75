//go:build unix

// Package browser drives real Chromium and WebKit through WebDriver. Each browser has a fresh home, nothing of the
// caller's environment, and no way to look a name up.
//
// It is test support, with no compatibility promise.
package browser

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// timeout ends a wait that would otherwise hang.
const timeout = 90 * time.Second

// fonts gives the page the look that it has on a phone, if Inter is installed.
const fonts = `<fontconfig><match target="pattern"><test name="family" qual="any" compare="eq"><string>system-ui</string></test>
<edit name="family" mode="assign" binding="strong"><string>Inter</string></edit></match>
<alias binding="strong"><family>sans-serif</family><prefer><family>Inter</family></prefer></alias>
<alias binding="strong"><family>sans</family><prefer><family>Inter</family></prefer></alias></fontconfig>`

// Browser is one window, until Close.
type Browser struct {
	home      string
	processes []*exec.Cmd
	// url is the driver's, and then its session's.
	url string
}

type chromiumOptions struct {
	Args []string `json:"args"`
}

type capabilities struct {
	Chromium *chromiumOptions  `json:"goog:chromeOptions,omitempty"`
	Logging  map[string]string `json:"goog:loggingPrefs,omitempty"`
}

// Chromium starts a headless Chromium.
func Chromium() (*Browser, error) {
	return start(func(b *Browser) error {
		args := []string{
			"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
			"--disable-sync", "--hide-scrollbars", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
			"--user-data-dir=" + filepath.Join(b.home, "profile"),
		}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		return b.drive("chromedriver", nil, capabilities{&chromiumOptions{args}, map[string]string{"browser": "SEVERE"}})
	})
}

// WebKit starts WebKitGTK on a display of its own.
func WebKit() (*Browser, error) {
	return start(func(b *Browser) error {
		display := b.command(nil, "Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24")
		output, err := display.StdoutPipe()
		if err == nil {
			err = b.run(display)
		}
		if err != nil {
			return err
		}
		number, err := bufio.NewReader(output).ReadString('\n')
		if err != nil {
			return fmt.Errorf("start Xvfb: %w", err)
		}
		env := []string{"DISPLAY=:" + strings.TrimSpace(number), "WEBKIT_DISABLE_COMPOSITING_MODE=1", "NO_AT_BRIDGE=1", "DBUS_SESSION_BUS_ADDRESS=disabled:", "GSETTINGS_BACKEND=memory"}
		return b.drive("WebKitWebDriver", env, capabilities{})
	})
}

func start(launch func(*Browser) error) (*Browser, error) {
	home, err := os.MkdirTemp("", "orca-browser")
	if err != nil {
		return nil, err
	}
	b := &Browser{home: home}
	config := filepath.Join(home, ".config", "fontconfig")
	if err = errors.Join(os.MkdirAll(config, 0o700), os.WriteFile(filepath.Join(config, "fonts.conf"), []byte(fonts), 0o600)); err == nil {
		err = launch(b)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Browser) command(env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append([]string{"HOME=" + b.home, "TMPDIR=" + b.home, "PATH=/usr/bin:/bin", "LANG=C.UTF-8"}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (b *Browser) run(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	b.processes = append(b.processes, cmd)
	return nil
}

func (b *Browser) drive(driver string, env []string, wanted capabilities) error {
	// WebKit's driver cannot choose a port itself.
	port, err := freePort()
	if err != nil {
		return err
	}
	if err := b.run(b.command(env, driver, fmt.Sprint("--port=", port))); err != nil {
		return err
	}
	b.url = fmt.Sprint("http://127.0.0.1:", port)
	if err := retry(func() error { return b.call(http.MethodGet, "/status", nil, nil) }); err != nil {
		return err
	}
	var session struct{ SessionID string }
	err = b.post("/session", object{"capabilities": object{"alwaysMatch": wanted}}, &session)
	if err != nil {
		return err
	}
	b.url += "/session/" + session.SessionID
	// A script gets 30 s by default, which axe-core can exceed on a loaded machine.
	return b.post("/timeouts", object{"script": timeout.Milliseconds()}, nil)
}

// freePort holds off forks, since a child of a parallel test would keep the port taken until its own exec.
func freePort() (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func retry(try func() error) (err error) {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if err = try(); err == nil {
			break
		}
	}
	return err
}

// Close ends the browser and all that it has started.
func (b *Browser) Close() error {
	for _, cmd := range slices.Backward(b.processes) {
		// Xvfb removes its socket only if it is asked to end.
		signal := syscall.SIGKILL
		if filepath.Base(cmd.Path) == "Xvfb" {
			signal = syscall.SIGTERM
		}
		_ = syscall.Kill(-cmd.Process.Pid, signal)
		_ = cmd.Wait()
	}
	// A killed process may still finish a write.
	return retry(func() error { return os.RemoveAll(b.home) })
}

// object is JSON in the shape that a command of WebDriver or of Chromium's DevTools takes.
type object = map[string]any

func (b *Browser) post(path string, body, result any) error {
	return b.call(http.MethodPost, path, body, result)
}

func (b *Browser) call(method, path string, body, result any) error {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, b.url+path, &encoded)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply struct{ Value json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		var failure struct{ Error, Message string }
		_ = json.Unmarshal(reply.Value, &failure)
		return fmt.Errorf("%s: %s: %s", path, failure.Error, failure.Message)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(reply.Value, result)
}
