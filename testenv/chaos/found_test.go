//go:build linux

package chaos

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/controller/orca"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// These tests go straight to states that a round meets only by chance.

// A scene is one user, and one host with an idle session.
type scene struct {
	*testing.T
	host   *host
	user   *user
	client *orca.Client
	// agent is the path of the host's agent.
	agent string
}

const sceneSession = "north/job1"

func newScene(t *testing.T) scene {
	t.Parallel()
	w, err := newWorld(t.Context(), built(t), false, 1, sshhost.Options{Name: "north", Disk: diskFolder, PowerCuts: true})
	must(t, err)
	t.Cleanup(func() { must(t, w.close()) })
	s := scene{T: t, host: w.hosts[0], user: w.users[0], client: w.users[0].client}
	must(t, w.makeFolder("job1"))
	must(t, s.start("job1"))
	_, err = s.client.Wait(t.Context(), sceneSession, orca.Idle)
	must(t, err)
	agents, _ := filepath.Glob(s.host.inState("bin", "orca-agent-*"))
	s.agent = agents[0]
	return s
}

func (s scene) start(name string) error {
	_, err := s.client.Start(s.Context(), name, orca.Spec{Host: "north", Name: name, Dir: "~/job1", Provider: "claude", Route: wire.Structured})
	return err
}

func (s scene) prompt(id string, act standin.Act) (wire.Delivery, error) {
	return s.client.Prompt(s.Context(), sceneSession, id, wire.Prompt{Text: standin.Order{ID: id, Act: act}.String()})
}

func (s scene) arm(point crash.Point) {
	must(s.T, os.WriteFile(filepath.Join(filepath.Dir(s.agent), point.Trigger()), nil, 0o600))
}

func TestAFailedSecondAttemptDoesNotRefuseTheFirst(t *testing.T) {
	s := newScene(t)
	s.arm(crash.CommandRecorded)
	must(t, os.Chmod(s.agent, 0o600)) // No holder can take over.
	if _, err := s.prompt("p1", standin.Say); wire.CodeOf(err) != wire.CodeOutcomeUnknown {
		t.Fatalf("a prompt that is on the host's disk gave %s: %v", wire.CodeOf(err), err)
	}
	must(t, os.Chmod(s.agent, 0o700))
	if delivery, err := s.prompt("p1", standin.Say); !delivery.Replayed {
		t.Fatalf("its repeat gave %+v, %v", delivery, err)
	}
}

// busy gives the session a first prompt, then a turn that waits for an answer, and then a prompt that is queued behind that.
func (s scene) busy(first standin.Act) {
	_, err1 := s.prompt("p1", first)
	_, err2 := s.prompt("p2", standin.Ask)
	_, err3 := s.client.Wait(s.Context(), sceneSession, orca.Input)
	_, err4 := s.prompt("waiting", standin.Say)
	must(s.T, errors.Join(err1, err2, err3, err4))
}

func (s scene) wantWaitingRejected() {
	if delivery, err := s.prompt("waiting", standin.Say); delivery.State != wire.StateRejected {
		s.Fatalf("after a stop, the prompt that waited is %q (%v)", delivery.State, err)
	}
}

func TestAStopOutlastsItsHolder(t *testing.T) {
	t.Parallel()
	for name, act := range map[string]standin.Act{"the provider ends with its input": standin.Say, "the provider goes on": standin.Linger} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.busy(act)
			s.arm(crash.StopRecorded)
			session, err := s.client.Stop(t.Context(), sceneSession)
			if must(t, err); session.Verdict != wire.Exited || !session.Stopped || session.Lost {
				t.Fatalf("the stop gave %+v", session)
			}
			s.wantWaitingRejected()
		})
	}
}

func TestAStopRejectsWhatACrashLeftWaiting(t *testing.T) {
	s := newScene(t)
	s.busy(standin.Say)
	s.host.signal(s.host.table().with(roleProvider)[0], unix.SIGKILL)
	_, err := s.client.Wait(t.Context(), sceneSession, orca.Exit)
	_, unstopped := s.client.Stop(t.Context(), sceneSession)
	must(t, errors.Join(err, unstopped))
	s.wantWaitingRejected()
}

func TestAGatewayWhoseProgramIsGoneIsReplaced(t *testing.T) {
	s := newScene(t)
	must(t, os.Remove(s.agent))
	// A command waits only so long for the new link.
	until(t.Context(), defaultTimeout, func() bool {
		err := s.start("job2")
		if wire.CodeOf(err) != wire.CodeHostUnreachable && wire.CodeOf(err) != wire.CodeOutcomeUnknown {
			must(t, err)
		}
		return err == nil
	})
	_, err := os.Stat(s.agent)
	must(t, err)
}

func TestAPushGoesOnAfterAPowerCutInItsNewRepository(t *testing.T) {
	s := newScene(t)
	clone := filepath.Join(s.user.Home, "app")
	setUp := exec.Command("sh", "-c", "git init -q app && cd app && echo 1 >file && git add . && git -c user.name=dev -c user.email=dev@localhost commit -qm first")
	setUp.Dir, setUp.Env = s.user.Home, s.user.Env
	must(t, setUp.Run())
	push := func() ([]byte, error) {
		cmd := s.user.Command("push", "north:"+workFolder)
		cmd.Dir = clone
		return cmd.CombinedOutput()
	}
	s.arm(crash.MoveRepositoryMade)
	if said, err := push(); err == nil {
		t.Fatalf("the push met no crash: %s", said)
	}
	// This commits the file system's journal, and so the names, but not the content of files.
	must(t, s.host.Command("sync "+workFolder+" "+filepath.Join(stateFolder, "bin")).Run())
	must(t, s.host.PowerCut())
	if said, err := push(); err != nil {
		t.Fatalf("its repeat failed: %s", said)
	}
}
