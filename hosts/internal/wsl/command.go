package wsl

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"

	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
)

// Program starts every argv that this package makes for WSL.
const Program = "wsl.exe"

// List returns the argv whose output Distros reads.
func List() []string { return []string{Program, "--list", "--verbose"} }

// ListRunning returns the argv whose output Lists reads. Neither listing starts a distro.
func ListRunning() []string { return []string{Program, "--list", "--running", "--quiet"} }

// Exec returns the argv that runs words in the distro. Without --exec, a shell there would expand them.
func (n Name) Exec(words ...string) []string {
	argv := []string{Program, "--distribution", n.Distro}
	if n.User != "" {
		argv = append(argv, "--user", n.User)
	}
	return slices.Concat(argv, []string{"--exec"}, words)
}

// Entered is the word of the report line that Piped's input prints.
const Entered = "entered"

// withoutWindows leaves in "$@" the options with which env drops what WSLENV has
// brought. start.sh finds a dropped home, user and shell in /etc/passwd.
const withoutWindows = `set -f; cd /; IFS=:; set -- -u WSLENV; for _name in $WSLENV; do case $_name in */w) continue;; esac; ` +
	`case ${_name%%/*} in ""|*=*|WSL_INTEROP) ;; ` +
	`PATH) PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin;; HOME|USER|SHELL) unset HOME USER SHELL;; ` +
	`*) set -- "$@" -u "${_name%%/*}";; esac; done; `

// Piped runs words in the distro without Windows' variables. They travel as the
// first input, so argv has nothing for cmd or PowerShell to alter or cut short.
// The shell reads ahead: send no more until a line has token and Entered.
func (n Name) Piped(token string, words []string) (argv []string, input string) {
	input = withoutWindows + `printf '\n%s ` + Entered + `\n' ` + shell.Quote(token) + `; exec env "$@" ORCA_CTL_WSL=1`
	for _, word := range words {
		input += " " + shell.Quote(word)
	}
	return n.Exec("/bin/sh"), input + "\n"
}

// ThroughWMI returns the argv that has Windows' management service start argv, which
// is then in no job of the caller's. It fails with that service's code.
func ThroughWMI(argv []string) []string {
	const breakAway = "0x1000000" // CREATE_BREAKAWAY_FROM_JOB, since the service has a job too.
	// PowerShell takes all of these for a quotation mark.
	quoted := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(commandLine(argv))
	script := `$ProgressPreference='SilentlyContinue';$ErrorActionPreference='Stop';try{` +
		`$how=New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly -Property @{CreateFlags=[uint32]` + breakAway + `};` +
		`exit (Invoke-CimMethod -ClassName Win32_Process -MethodName Create ` +
		`-Arguments @{ProcessStartupInformation=$how;CommandLine='` + quoted + `'}).ReturnValue}catch{[Console]::Out.WriteLine($_.Exception.Message);exit 1}`
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(script)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-EncodedCommand", base64.StdEncoding.EncodeToString(encoded)}
}

// commandLine joins words for CommandLineToArgvW, and quotes only those that need it.
func commandLine(words []string) string {
	var line strings.Builder
	for _, word := range words {
		if word != "" && !strings.ContainsAny(word, " \t\"") {
			line.WriteString(word + " ")
			continue
		}
		line.WriteByte('"')
		slashes := 0
		for _, b := range []byte(word) {
			if b == '"' {
				line.WriteString(strings.Repeat(`\`, slashes+1))
			}
			if slashes++; b != '\\' {
				slashes = 0
			}
			line.WriteByte(b)
		}
		line.WriteString(strings.Repeat(`\`, slashes) + `" `)
	}
	return strings.TrimSuffix(line.String(), " ")
}
