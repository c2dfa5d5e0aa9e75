package packages

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

var otherArch = map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]

func TestReleaseIsReproducible(t *testing.T) {
	t.Parallel()
	first, second := filepath.Dir(artifact(t, "")), t.TempDir()
	sh(t, `cd "$1"; touch notes orca-ctl_old_linux_amd64.deb`, second)
	release := releaseTo(t, second)
	again := script(`umask 077; TZ=Asia/Tokyo exec "$@"`, release.Args...)
	again.Dir, again.Env = release.Dir, release.Env
	must(output(again))(t)
	wantText(t, sh(t, `cd "$2"; sha256sum -c "$1/SHA256SUMS"; test -e notes; test ! -e orca-ctl_old_linux_amd64.deb`, first, second),
		".tar.gz: OK", ".deb: OK", ".rpm: OK", ".squashfs: OK", ".AppImage: OK")
}

func TestPackagesHoldCompletionsAndAPageForEveryCommand(t *testing.T) {
	t.Parallel()
	need.Program(t, "groff")
	program := unpacked(t)
	dir := filepath.Dir(program)
	wantText(t, sh(t, `"$1" -qp --list --info "$2"`, need.Program(t, "rpm"), artifact(t, ".rpm")),
		"0.0.0~test", "/usr/bin/orca-ctl", "/usr/share/zsh/site-functions/_orca-ctl", "/usr/share/man/man1/orca-ctl-run.1.gz")
	wantText(t, sh(t, `bash -c '. "$0"; complete -p orca-ctl' "$1/completions/orca-ctl.bash"`, dir), "__start_orca-ctl")

	// The shell's completion is a second view of the command tree.
	for _, parent := range []string{"", "host"} {
		commands := sh(t, `env -i "$1" __complete $2 "" 2>/dev/null | grep -v -e '^:' -e '^help' | cut -f1`, program, parent)
		if len(strings.Fields(commands)) < 3 {
			t.Fatalf("the commands under %q: %s", parent, commands)
		}
		for command := range strings.FieldsSeq(commands) {
			must(os.Stat(filepath.Join(dir, "man/man1", strings.Join(strings.Fields("orca-ctl "+parent+" "+command), "-")+".1.gz")))(t)
		}
	}
	if warnings := sh(t, `zcat "$1"/man/man1/* | groff -man -Tutf8 -ww -z`, dir); warnings != "" {
		t.Errorf("groff warns: %s", warnings)
	}
	wantText(t, sh(t, `zcat "$1/man/man1/orca-ctl-run.1.gz" | groff -man -Tascii -P-cbou`, dir), "orca-ctl run ", "--provider", "EXAMPLES", "orca-ctl(1)")
}

// embedded is an agent in the released program.
type embedded struct {
	nameAt, streamAt int
	size, packed     int
	sum              string
}

func findAgent(t *testing.T, program []byte, arch string) embedded {
	t.Helper()
	at := regexp.MustCompile(`built/linux-` + arch + `\.(\d+)\.([0-9a-f]{64})\.gz`).FindSubmatchIndex(program)
	if at == nil {
		t.Fatalf("no agent for %s is named", arch)
	}
	for start := range program {
		if !bytes.HasPrefix(program[start:], []byte("\x1f\x8b\x08")) {
			continue
		}
		rest := bytes.NewReader(program[start:])
		if zip, err := gzip.NewReader(rest); err == nil {
			zip.Multistream(false)
			var agent bytes.Buffer
			if _, err := agent.ReadFrom(zip); err == nil && fmt.Sprintf("%x", sha256.Sum256(agent.Bytes())) == string(program[at[4]:at[5]]) {
				return embedded{at[0], start, must(strconv.Atoi(string(program[at[2]:at[3]])))(t), int(rest.Size()) - rest.Len(), string(program[at[4]:at[5]])}
			}
		}
	}
	t.Fatalf("the agent for %s is not there", arch)
	return embedded{}
}

func TestAgentsAreSmall(t *testing.T) {
	t.Parallel()
	program := must(os.ReadFile(artifact(t, ".AppDir/AppRun")))(t)
	for _, arch := range []string{"amd64", "arm64"} {
		agent := findAgent(t, program, arch)
		t.Logf("linux/%s: %d bytes, %d as uploaded", arch, agent.size, agent.packed)
		if agent.size > 9_000_000 || agent.packed > 3_500_000 {
			t.Errorf("the agent for linux/%s passes 9,000,000 bytes, or 3,500,000 as uploaded", arch)
		}
	}
}

func wantRefusal(t *testing.T, dir string, reasons ...string) {
	t.Helper()
	said, err := output(dist(t, "-check", dir))
	if err == nil {
		t.Fatalf("the gate passed what it must refuse for %q", reasons)
	}
	wantText(t, said, reasons...)
}

func TestGateRefusesAWrongArchitecture(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var reasons []string
	for _, ending := range []string{".tar.gz", ".deb", ".rpm", ".AppDir", ".squashfs", ".AppImage"} {
		wrong := "orca-ctl_1_linux_" + otherArch + ending
		sh(t, `cp -a "$1" "$2"`, artifact(t, ending), filepath.Join(dir, wrong))
		reasons = append(reasons, wrong+": ")
	}
	wantRefusal(t, dir, reasons...)
	if said, _ := output(dist(t, "-check", dir)); strings.Count(said, "is named for "+otherArch+", but built for EM_") != len(reasons) {
		t.Fatalf("not each is refused for its architecture: %s", said)
	}
}

func TestGateReadsTheEmbeddedAgents(t *testing.T) {
	t.Parallel()
	sound := must(os.ReadFile(artifact(t, ".AppDir/AppRun")))(t)
	agent := findAgent(t, sound, "arm64")
	for reason, spoil := range map[string]func(program []byte){
		"its agent for linux/amd64 is named for amd64, but built for EM_AARCH64": func(program []byte) { copy(program[agent.nameAt:], "built/linux-amd64") },
		"its agent for linux/arm64 is missing or damaged":                        func(program []byte) { program[agent.streamAt+agent.packed/2]++ },
	} {
		dir, program := filepath.Join(t.TempDir(), name+".AppDir"), bytes.Clone(sound)
		spoil(program)
		must(0, os.Mkdir(dir, 0o755))(t)
		must(0, os.WriteFile(filepath.Join(dir, "orca-ctl"), program, 0o755))(t)
		wantRefusal(t, filepath.Dir(dir), reason)
	}
}

func TestGateRefusesAGlibcAbove231(t *testing.T) {
	t.Parallel()
	for needs, passes := range map[string]bool{"2.4": true, "2.31": true, "2.32": false, "ABI_DT_RELR": false} {
		dir := t.TempDir()
		// A library of our own decides what the program needs, whichever glibc this machine has.
		sh(t, `cd "$1"; cp -a "$2" .
			echo "GLIBC_$3 { f; };" >versions
			echo 'void f(void) {}' | gcc -x c -shared -nostdlib -Wl,--version-script=versions,-soname,libc.so.6 -o libc.so -
			echo 'void f(void); void _start(void) { f(); }' | gcc -nostdlib -o "$4/usr/bin/helper" -x c - -x none libc.so`,
			dir, artifact(t, ".AppDir"), needs, name+".AppDir")
		if passes {
			must(output(dist(t, "-check", dir)))(t)
		} else {
			wantRefusal(t, dir, "usr/bin/helper: needs GLIBC_"+needs+" from libc.so.6, and the limit is glibc 2.31")
		}
	}
}

func TestRefusedReleaseWritesNothing(t *testing.T) {
	t.Parallel()
	artifact(t, "")
	dir, foreign := t.TempDir(), filepath.Join(t.TempDir(), "runtime")
	// 243 is RISC-V, at the place of the machine in an ELF header.
	sh(t, `cp "$1" "$2"; printf '\363' | dd of="$2" bs=1 seek=18 conv=notrunc`, filepath.Join(shared, "runtime"), foreign)
	release := releaseTo(t, dir)
	release.Args = append(release.Args, "-agents", "linux/"+runtime.GOARCH, "-runtime", runtime.GOARCH+"="+foreign)
	said, err := output(release)
	wantText(t, said, "the gate refuses", ".AppImage: runtime: is named for", "EM_RISCV")
	if left := sh(t, `ls -A "$1"`, dir); err == nil || left != "" {
		t.Fatalf("a refused release ended with %v, and left %q", err, left)
	}
}
