package holder

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// runChild runs a command of the agent, away from the loop, and passes each JSON value that it prints to use. A holder
// reaps all its children and so cannot learn how one has exited: the command must print its outcome.
func runChild[T any](agent string, env, args []string, timeout time.Duration, use func(T)) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := spawn.Command(context.Background(), agent, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, input, os.Stderr
	ended := make(chan error, 1)
	go func() {
		defer input.Close()
		ended <- proc.RunWithin(cmd, timeout, killTimeout)
	}()
	for values := json.NewDecoder(output); ; {
		var value T
		if values.Decode(&value) != nil {
			return <-ended
		}
		use(value)
	}
}
