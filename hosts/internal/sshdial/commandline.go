package sshdial

import (
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxWindowsLine leaves room, in cmd.exe's 8,191 characters, for what sshd puts around a command.
const maxWindowsLine = 8000

// remoteCommand is words as an SSH server takes them. A program whose name ends in .exe is for Windows.
func remoteCommand(words []string) (string, error) {
	if forWindows(words) {
		return windowsCommand(words)
	}
	return loginCommand(words), nil
}

func forWindows(words []string) bool { return strings.HasSuffix(words[0], ".exe") }

// windowsCommand writes argv so that cmd.exe and PowerShell read it alike, since
// nothing tells a client which of them Windows' sshd will use. A word that they
// cannot both carry is refused.
//
// The line is one program with no pipe or redirection. PowerShell then hands it
// its own handles and recodes nothing, which sshd's SFTP server relies on too.
func windowsCommand(argv []string) (string, error) {
	var line []string
	// A quoted program is only a string to PowerShell, so a second cmd.exe runs it.
	nested := !isPlainWord(argv[0])
	if nested {
		line = []string{"cmd.exe", "/d", "/c", "call"}
	}
	for _, word := range argv {
		if isPlainWord(word) {
			line = append(line, word)
			continue
		}
		// PowerShell passes the quotes on only around a space, and a backslash before one would escape it.
		dropsQuotes := nested && !strings.Contains(word, " ")
		if word == "" || strings.HasSuffix(word, `\`) || dropsQuotes || !consistsOf(word, plainMarks+` '()&#,;@~[]{}`) {
			return "", wire.Errorf(wire.CodeBadConfig, "the shells of Windows cannot carry %q; use letters, digits, spaces and %s", plain.Head(word, 200), plainMarks)
		}
		line = append(line, `"`+word+`"`)
	}
	command := strings.Join(line, " ")
	if len(command) > maxWindowsLine {
		return "", wire.Errorf(wire.CodeBadConfig, "the shells of Windows cannot carry a command of %d characters", len(command))
	}
	return command, nil
}

const plainMarks = `_-./:\=+`

// isPlainWord reports whether a word needs no quotes. PowerShell splits an option at a dot or colon, and may drop a bare --.
func isPlainWord(word string) bool {
	option := strings.HasPrefix(word, "-") && (strings.ContainsAny(word, ".:") || word == "--")
	return word != "" && !option && consistsOf(word, plainMarks)
}

func consistsOf(word, marks string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune(marks, r)
	})
}

// loginCommand is words as a login shell takes them.
func loginCommand(words []string) string {
	command := "exec " + words[0]
	for _, word := range words[1:] {
		command += " " + shell.Quote(word)
	}
	return command
}
