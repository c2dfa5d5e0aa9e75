package wsl

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"orca-ctl.invalid/orca-ctl/internal/environ"
)

// failed is the exit code of wsl.exe's own failures.
const failed = -1

// say prints as wsl.exe does, on standard output even if it is an error.
func (c *client) say(format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...)+"\n", "\n", "\r\n")
	if environ.Get(c.env, "WSL_UTF8") == "1" {
		_, _ = c.stdio[1].WriteString(text)
	} else {
		_ = binary.Write(c.stdio[1], binary.LittleEndian, utf16.Encode([]rune(text)))
	}
}

func (c *client) fail(message, code string) int {
	c.say("%s\nFehlercode: Wsl/%s", message, code)
	return failed
}

// wslMain takes the command line apart as WslMain does: at blanks, and with the quotes left on.
func (w *Windows) wslMain(c *client, line string) int {
	w.mu.Lock()
	w.calls = append(w.calls, line)
	resumed := w.resumed
	w.mu.Unlock()
	select {
	case <-resumed:
	case <-c.gone:
		return failed
	case <-w.closing:
		return failed
	}
	next := func() string {
		word := line[:strings.IndexAny(line+" ", " \t")]
		line = strings.TrimLeft(line[len(word):], " \t")
		return word
	}
	var d *Distro
	launch := launch{user: "dev"}
	for strings.HasPrefix(line, "-") && launch.argv == nil {
		switch option := next(); option {
		case "--list", "-l":
			return w.list(c, strings.Fields(line))
		case "--distribution", "-d", "--terminate", "-t", "--set-default", "-s":
			if d = w.Distro(next()); d == nil {
				return c.fail("Es gibt keine Distribution mit dem angegebenen Namen.", "Service/WSL_E_DISTRO_NOT_FOUND")
			}
			if option != "--distribution" && option != "-d" {
				return w.manage(d, option == "--terminate" || option == "-t")
			}
		case "--user", "-u":
			launch.user = next()
		case "--cd":
			launch.dir = next()
		case "--exec", "-e":
			launch.argv = split(line)
		case "--":
			launch.argv = []string{"/bin/bash", "-c", line}
		default:
			c.say("Ungültiges Befehlszeilenargument: %s", option)
			return failed
		}
	}
	if launch.argv == nil {
		launch.argv = []string{"/bin/bash", "-c", line}
	}
	w.mu.Lock()
	if d == nil && len(w.distros) > 0 {
		d = w.distros[0]
	}
	w.mu.Unlock()
	if d == nil {
		c.say(noDistros)
		return failed
	}
	return d.run(c, launch)
}

const noDistros = "Für das Windows-Subsystem für Linux sind keine Distributionen installiert."

func (w *Windows) manage(d *Distro, terminate bool) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if terminate {
		d.stop()
	} else {
		w.distros = append([]*Distro{d}, slices.DeleteFunc(w.distros, func(other *Distro) bool { return other == d })...)
	}
	return 0
}

func (w *Windows) list(c *client, options []string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	verbose := slices.Contains(options, "--verbose") || slices.Contains(options, "-v")
	quiet := slices.Contains(options, "--quiet") || slices.Contains(options, "-q")
	switch {
	case !quiet && len(w.distros) == 0:
		c.say(noDistros)
		return failed
	case verbose:
		c.say("  %-28s%-16s%s", "NAME", "STATE", "VERSION")
	case !quiet:
		c.say("Distributionen des Windows-Subsystems für Linux:")
	}
	for i, d := range w.distros {
		mark, state, note := " ", "Stopped", ""
		if i == 0 {
			mark, note = "*", " (Standard)"
		}
		if d.boot != nil {
			state = "Running"
		}
		switch {
		case verbose:
			c.say("%s %-24s    %-16s2", mark, d.Name, state)
		case d.boot == nil && slices.Contains(options, "--running"):
		case quiet:
			c.say("%s", d.Name)
		default:
			c.say("%s%s", d.Name, note)
		}
	}
	return 0
}

// createProcess finds the one call that the stand-in for PowerShell knows, and its quoted command line.
var createProcess = regexp.MustCompile(`Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments @\{[^']*CommandLine='wsl\.exe ((?:[^'‘’‚‛]|['‘’‚‛]{2})*)'\}`)

// powerShell runs no script. It does what Win32_Process.Create would: start a wsl.exe that is nobody's child.
func (w *Windows) powerShell(c *client, args []string) int {
	encoded, _ := base64.StdEncoding.DecodeString(strings.Join(args[slices.Index(args, "-EncodedCommand")+1:], ""))
	units := make([]uint16, len(encoded)/2)
	_, _ = binary.Decode(encoded, binary.LittleEndian, units)
	call := createProcess.FindStringSubmatch(string(utf16.Decode(units)))
	w.mu.Lock()
	defer w.mu.Unlock()
	if call == nil || w.wmiShut {
		fmt.Fprint(c.stdio[1], "Zugriff verweigert\r\n")
		return 1
	}
	line := regexp.MustCompile(`['‘’‚‛](['‘’‚‛])`).ReplaceAllString(call[1], "$1")
	w.serving.Go(func() {
		null, _ := os.OpenFile(os.DevNull, os.O_RDWR, 0)
		defer null.Close()
		w.wslMain(&client{stdio: [3]*os.File{null, null, null}}, line)
	})
	return 0
}

// join returns the command line that a Windows program would have been started with.
func join(args []string) string {
	beforeQuote, atEnd := regexp.MustCompile(`(\\*)"`), regexp.MustCompile(`\\+$`)
	words := slices.Clone(args)
	for i, word := range words {
		if words[i] = beforeQuote.ReplaceAllString(word, `$1$1\"`); word == "" || strings.ContainsAny(word, " \t") {
			words[i] = `"` + atEnd.ReplaceAllString(words[i], "$0$0") + `"`
		}
	}
	return strings.Join(words, " ")
}

// split reads a command line by the rules of CommandLineToArgvW for the words after the first.
func split(line string) []string {
	words := []string{}
	for line = strings.TrimLeft(line, " \t"); line != ""; line = strings.TrimLeft(line, " \t") {
		var word []byte
		for quoted := false; line != "" && (quoted || line[0] != ' ' && line[0] != '\t'); {
			rest := strings.TrimLeft(line, `\`)
			slashes := len(line) - len(rest)
			if !strings.HasPrefix(rest, `"`) {
				n := max(slashes, 1)
				word, line = append(word, line[:n]...), line[n:]
				continue
			}
			word, line = append(word, line[:slashes/2]...), rest[1:]
			if slashes%2 == 1 {
				word = append(word, '"')
			} else {
				quoted = !quoted
			}
		}
		words = append(words, string(word))
	}
	return words
}
