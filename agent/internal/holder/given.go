package holder

import (
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// OpGivenEnv returns, as Lines, the variables that the user gave the current run. It is for a gateway that runs a
// command in the session's environment, and is not served to controllers.
const OpGivenEnv wire.Op = "given_env"

func (h *holder) givenEnv(context.Context, *wire.Conn, Call) (reply wire.Reply, err error) {
	err = h.do(func() error {
		if h.run != nil {
			reply.Lines = slices.DeleteFunc(slices.Clone(h.run.env), func(pair string) bool { return !slices.Contains(h.record.Session.Env, environ.Name(pair)) })
		}
		return nil
	})
	return reply, err
}

// Mask masks the secrets of an environment in a text. given names the variables that the user gave.
func Mask(text string, env, given []string) string { return newRedactor(env, given).Replace(text) }

// MaskError is Mask for an error, which may quote a command's output.
func MaskError(err error, env, given []string) error {
	redact, masked := newRedactor(env, given), wire.ErrorOf(err)
	masked.Message = redact.Replace(masked.Message)
	if masked.Remedy != nil {
		for i, arg := range masked.Remedy.Args {
			masked.Remedy.Args[i] = redact.Replace(arg)
		}
	}
	return masked
}
