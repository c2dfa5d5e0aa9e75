package attempt

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestWaitingForAPersonHasNoDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := New(t.Context(), Dialog{Ask: func(ctx context.Context, _ string, _ bool) (string, error) {
			time.Sleep(time.Hour)
			return "", ctx.Err()
		}})
		defer a.End()
		a.Await("the step", time.Minute)
		if _, err := a.Ask("Well?", false); err != nil {
			t.Fatal(err)
		}
		answered := time.Now()
		<-a.Ctx.Done()
		if left := time.Since(answered); left != time.Minute {
			t.Errorf("%v were left after the answer", left)
		}
		if err := a.Explain(os.ErrClosed); wire.CodeOf(err) != wire.CodeHostUnreachable || !strings.Contains(err.Error(), "1m0s for the step") {
			t.Errorf("the attempt ended with %v", err)
		}
	})
}
