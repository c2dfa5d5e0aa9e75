//go:build unix

package proc

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// An orphan with no mark that can be read is what macOS shows of a shell's background job.
func TestFamilyIncludesTheRootsSession(t *testing.T) {
	root := exec.Command("sh", "-c", `(env -i sleep 600 & echo $!); exec cat`)
	root.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, _ := root.StdinPipe()
	output, _ := root.StdoutPipe()
	if err := root.Start(); err != nil {
		t.Fatal(err)
	}
	var pid int
	if _, err := fmt.Fscan(output, &pid); err != nil {
		t.Fatal(err)
	}
	leader, _ := Identify(root.Process.Pid)
	orphan, _ := Identify(pid)
	defer orphan.Signal(syscall.SIGKILL)
	input.Close()
	_ = root.Wait()
	if members := (Family{Root: leader}).members(); len(members) > 0 {
		t.Fatalf("without the session, the members are %v", members)
	}
	Family{Root: leader, Session: true}.End(time.Minute)
	if !orphan.Gone() {
		t.Error("the orphan lives on")
	}
}

func TestPollingTakesALastLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		looks := 0
		gone := func() bool {
			cancel() // The time is up just after the first look.
			looks++
			return looks > 1
		}
		if err := pollUntil(ctx, gone); err != nil {
			t.Errorf("a process that has gone gave %v", err)
		}
	})
}
