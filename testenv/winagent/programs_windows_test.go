package winagent

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// npmShim is what npm writes for a package's script.
const npmShim = `@ECHO off
GOTO start
:find_dp0
SET dp0=%~dp0
EXIT /b
:start
SETLOCAL
CALL :find_dp0

IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\SCRIPT" %*
`

var (
	// scratch holds all that the tests write. node is this program under that name, in a folder of its own.
	scratch, node string
	agent         = os.Getenv("ORCA_TEST_AGENT")
	underWine     = windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
)

func TestMain(m *testing.M) {
	switch filepath.Base(must(os.Executable())) {
	case "node.exe":
		play(filepath.Base(os.Args[1]), os.Args[2:])
	case "powershell.exe":
		handOutOutsider()
	default:
		scratch = must(filepath.EvalSymlinks(must(os.MkdirTemp("", "orca é "))))
		defer os.RemoveAll(scratch)
		node = filepath.Join(scratch, "node js", "node.exe")
		put(node, string(must(os.ReadFile(must(os.Executable())))))
		if agent == "" {
			agent = filepath.Join(scratch, "orca-agent.exe")
			must(exec.Command("go", "build", "-o", agent, "orca-ctl.invalid/orca-ctl/cmd/orca-agent").Output())
		}
		m.Run()
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func put(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(content), 0o600))
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// install puts a script in dir as npm does.
func install(dir, name string) string {
	put(filepath.Join(dir, name), "#!/bin/sh\n")
	put(filepath.Join(dir, name+".cmd"), crlf(strings.Replace(npmShim, "SCRIPT", name, 1)))
	return filepath.Join(dir, name+".cmd")
}

// play is this program as node, running one of these scripts.
func play(script string, args []string) {
	switch script {
	case "args":
		check(json.NewEncoder(os.Stdout).Encode(args))
	case "sleep":
		time.Sleep(time.Hour)
	case "orphan":
		fmt.Println(sleeper())
	case "tree":
		fmt.Print(orphan())
		time.Sleep(time.Hour)
	case "write":
		// The name appears only once all is there.
		put(args[0]+".part", string(must(io.ReadAll(os.Stdin))))
		check(os.Rename(args[0]+".part", args[0]))
	case "hold":
		held := must(spawn.Hold{
			Path: os.Args[0], Args: []string{"node", "sleep"}, Dir: `C:\`, Pipes: [3]*os.File{os.Stdin, os.Stdout, os.Stderr},
			JobName: func(windows.Handle) (string, error) { return "", nil },
		}.Start())
		fmt.Println(must(windows.GetProcessId(held.Process)))
		_, _ = io.ReadAll(os.Stdin)
	case "console":
		converse()
	case "claude":
		provide()
	}
}

func sleeper() int {
	cmd := exec.Command(os.Args[0], "sleep")
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
	check(cmd.Start())
	return cmd.Process.Pid
}

// orphan returns the pid of a descendant whose parent has ended.
func orphan() string { return string(must(exec.Command(os.Args[0], "orphan").Output())) }

// converse uses its console, and ends with the code 7.
func converse() {
	if underWine { // It gives the programs of a pseudo console no standard handles.
		os.Stdin, os.Stdout = must(os.OpenFile("CONIN$", os.O_RDWR, 0)), must(os.OpenFile("CONOUT$", os.O_RDWR, 0))
	}
	var screen windows.ConsoleScreenBufferInfo
	check(windows.GetConsoleScreenBufferInfo(windows.Handle(os.Stdout.Fd()), &screen))
	fmt.Printf("columns=%d\n", screen.Size.X)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan() && lines.Text() != "end"; {
		fmt.Printf("heard=%s\n", lines.Text())
	}
	os.Exit(7)
}

// provide speaks as much of Claude Code's protocol as a turn needs. After the prompt
// "tree" it answers with the pid of an orphan, and no longer ends with its input.
func provide() {
	stubborn := false
	for input := json.NewDecoder(os.Stdin); ; {
		var line struct {
			Type, UUID string
			Request    string `json:"request_id"`
			Message    struct{ Content []struct{ Text string } }
		}
		if input.Decode(&line) != nil {
			break
		}
		if line.Type == "control_request" {
			fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":{}}}`+"\n", line.Request)
			continue
		}
		answer := "re: " + line.Message.Content[0].Text
		if answer == "re: tree" {
			answer, stubborn = strings.TrimSpace(orphan()), true
		}
		fmt.Printf(`{"type":"command_lifecycle","command_uuid":%[1]q,"state":"started"}
{"type":"assistant","message":{"id":%[1]q,"content":[{"type":"text","text":%[2]q}]}}
{"type":"result","subtype":"success"}
{"type":"command_lifecycle","command_uuid":%[1]q,"state":"completed"}
`, line.UUID, answer)
	}
	if stubborn {
		time.Sleep(time.Hour)
	}
}

// handOutOutsider stands in for PowerShell and WMI: it names a suspended process that the test made.
func handOutOutsider() {
	dir := os.Getenv("OUTSIDERS")
	if pids, _ := os.ReadDir(dir); len(pids) > 0 {
		check(os.Remove(filepath.Join(dir, pids[0].Name())))
		fmt.Println(pids[0].Name())
	}
}
