//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

// dockerScript stands for docker. The job's container borrows the providers, their settings and the model API from a test host.
const dockerScript = `#!/bin/sh
PATH=/usr/sbin:/usr/bin:/bin
[ "$1" = run ] || exec %[1]s "$@"
shift
exec %[1]s run --volumes-from %[2]s --network container:%[2]s --cap-add SYS_CHROOT --ulimit nofile=4096:4096 --ulimit nproc=4096:4096 "$@"
`

func TestCIExampleFailsTheJobIfItsCheckFails(t *testing.T) {
	t.Parallel()
	api := modelapi.Start(t)
	api.On("mend", modelapi.Shell("echo mended > state"), modelapi.Text("Done."))
	host, u := sshhost.Start(t, sshhost.Options{API: api}), newUser(t)
	engine, container := host.Engine()
	image := must(exec.Command("sh", "-c", engine+" inspect --format '{{.Config.Image}}' "+container).Output())(t)
	bin := filepath.Dir(u.save("bin/docker", fmt.Sprintf(dockerScript, engine, container)))
	check(t, os.Symlink(u.Program, filepath.Join(bin, "orca-ctl")))
	clone := filepath.Dir(u.save("clone/state", "broken\n"))

	for _, job := range []struct {
		prompt string
		passes bool
	}{{"mend it", true}, {"do nothing", false}} {
		cmd := exec.Command("sh", "-c", `git init -q && git add state && git -c user.name=dev -c user.email=dev@localhost commit -q --allow-empty -m work && exec "$@"`, "sh",
			must(filepath.Abs("../../examples/ci/job.sh"))(t), strings.TrimSpace(string(image)), job.prompt, "cat state && grep -q mended state")
		cmd.Dir, cmd.Env = clone, environ.Set(u.Env, "PATH="+bin+":"+environ.Get(u.Env, "PATH"), "ANTHROPIC_API_KEY=dummy")
		output, err := cmd.CombinedOutput()
		if (err == nil) != job.passes || !job.passes && !strings.Contains(string(output), "broken") {
			t.Fatalf("the job %q ended with %v:\n%s", job.prompt, err, output)
		}
		want(t, "the patch has the change", strings.Contains(string(must(os.ReadFile(filepath.Join(clone, "agent.patch")))(t)), "+mended"), job.passes)
		host.Run(t, "rm -rf app .local")
		check(t, os.Remove(filepath.Join(clone, "agent.patch")))
	}
}
