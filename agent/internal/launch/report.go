package launch

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/limits"
	"orca-ctl.invalid/orca-ctl/wire"
)

// These tell a shell what to run, where, and how to mark the result. So nothing has to be quoted for it.
const (
	agentVariable = "ORCA_CTL_AGENT"
	nonceVariable = "ORCA_CTL_NONCE"
	dirVariable   = "ORCA_CTL_DIR"
)

var errNoReport = errors.New("it ended without running a command")

// report is what the `env` command inherits from the shell that runs it.
type report struct {
	// Env is sent apart from the rest, since JSON cannot hold every byte.
	Env    []string            `json:"-"`
	Limits *wire.ProcessLimits `json:"limits"`
	// Shell is the name by which the shell was started.
	Shell string `json:"shell"`
	// Login says that it was started as a login shell.
	Login bool `json:"login"`
	// printed is what the shell wrote before the report.
	printed string
}

// PrintEnv is the `env` command: it writes a report on one line, after the caller's nonce.
func PrintEnv(w io.Writer) error {
	own := report{Limits: limits.Inherited()}
	if args := proc.Arguments(os.Getppid()); len(args) > 0 {
		own.Shell, own.Login = strings.CutPrefix(args[0], "-")
		own.Login = own.Login || slices.Contains(args, "-l") || slices.Contains(args, "--login")
	}
	head, err := json.Marshal(own)
	if err != nil {
		return err
	}
	fields := append([]string{string(head)}, environ.Unset(os.Environ(), agentVariable, nonceVariable, dirVariable)...)
	_, err = fmt.Fprintf(w, "\n%s%x\n", os.Getenv(nonceVariable), strings.Join(fields, "\x00"))
	return err
}

// readReport reads up to the next line that PrintEnv wrote. It does not wait for
// the end of the output, which a daemon started by a start-up file may keep open.
func readReport(output *bufio.Reader, nonce string) (report, error) {
	var printed strings.Builder
	for {
		line, err := output.ReadBytes('\n')
		if err != nil {
			return report{}, errNoReport
		}
		if encoded, ok := bytes.CutPrefix(line, []byte(nonce)); ok {
			decoded, err := hex.DecodeString(string(bytes.TrimSpace(encoded)))
			fields := strings.Split(string(decoded), "\x00")
			found := report{Env: fields[1:], printed: printed.String()}
			if err == nil && json.Unmarshal([]byte(fields[0]), &found) == nil {
				return found, nil
			}
		}
		printed.Write(line)
	}
}
