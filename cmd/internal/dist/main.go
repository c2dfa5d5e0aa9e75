// Command dist writes a release: archives, Linux packages and their checksums.
//
//	go run ./cmd/internal/dist -version 1.2.3 [-targets linux/amd64,...] [-runtime amd64=FILE]
//	go run ./cmd/internal/dist -check dist
//
// The same source, version and tools give the same bytes. Nothing reaches the
// output folder unless all of it has passed the gate.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/cmd/internal/gate"
)

const (
	allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"
	here       = runtime.GOOS + "/" + runtime.GOARCH
	summary    = "Supervise coding agents and terminals on other machines, over SSH"
	checksums  = "SHA256SUMS"
)

var versionForm = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+-]*$`)

type release struct {
	version    string
	targets    []string
	agents     string
	runtimes   map[string]string // AppImage runtimes, by architecture
	maintainer string

	root string    // the module's folder
	date time.Time // of every file
	work string    // removed at the end
	out  string    // the artifacts, until they have passed the gate
}

func main() {
	r := &release{runtimes: map[string]string{}}
	output := flag.String("o", "dist", "the `folder` to write to")
	check := flag.String("check", "", "only run the gate, over this `folder`")
	targets := flag.String("targets", allTargets, "the platforms that orca-ctl is built for")
	flag.StringVar(&r.version, "version", "dev", "the version of orca-ctl and its agents")
	flag.StringVar(&r.agents, "agents", "all", "the platforms to carry agents for")
	flag.StringVar(&r.maintainer, "maintainer", "orca-ctl <packages@orca-ctl.invalid>", "whom the deb and rpm name")
	flag.Func("runtime", "`ARCH=FILE`: make an AppImage from this runtime; may be repeated", func(value string) (err error) {
		arch, file, _ := strings.Cut(value, "=")
		if _, err = os.Stat(file); err == nil {
			r.runtimes[arch] = file
		}
		return err
	})
	flag.Parse()
	r.targets = slices.Compact(slices.Sorted(strings.SplitSeq(*targets, ",")))
	var err error
	if *check != "" {
		err = gate.Folder(*check)
	} else {
		err = r.write(*output)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func (r *release) write(output string) error {
	if err := r.checkRequest(); err != nil {
		return err
	}
	if err := r.open(output); err != nil {
		return err
	}
	defer os.RemoveAll(r.work)
	extras, err := r.extras()
	if err != nil {
		return fmt.Errorf("make completions and man pages: %w", err)
	}
	for _, target := range r.targets {
		fmt.Println(target)
		if err := r.pack(target, extras); err != nil {
			return fmt.Errorf("package %s: %w", target, err)
		}
	}
	if err := gate.Folder(r.out); err != nil {
		return fmt.Errorf("the gate refuses the release:\n%w", err)
	}
	if err := r.sum(); err != nil {
		return err
	}
	return r.publish(output)
}

func (r *release) checkRequest() error {
	if !versionForm.MatchString(r.version) {
		return fmt.Errorf("the version %q must be letters and digits, with . + or - between them", r.version)
	}
	if _, err := exec.LookPath("libdeflate-gzip"); err != nil {
		return errors.New("a release's agents are compressed by libdeflate-gzip; install libdeflate-tools")
	}
	for _, target := range r.targets {
		if !slices.Contains(strings.Split(allTargets, ","), target) {
			return fmt.Errorf("%q is none of the targets: %s", target, allTargets)
		}
		if _, err := exec.LookPath("mksquashfs"); err != nil && strings.HasPrefix(target, "linux/") {
			return errors.New("the Linux targets need mksquashfs; install squashfs-tools")
		}
	}
	for arch := range r.runtimes {
		if !slices.Contains(r.targets, "linux/"+arch) {
			return fmt.Errorf("there is a runtime for %q, but linux/%[1]s is no target", arch)
		}
	}
	return nil
}

func (r *release) open(output string) error {
	goMod, err := run(exec.Command("go", "env", "GOMOD"))
	if err != nil {
		return err
	}
	r.root = filepath.Dir(strings.TrimSpace(goMod))
	if r.date, err = sourceDate(r.root); err != nil {
		return fmt.Errorf("find the source's date: %w; set SOURCE_DATE_EPOCH to a Unix time", err)
	}
	if output, err = filepath.Abs(output); err != nil {
		return err
	}
	if err := os.MkdirAll(output, 0o755); err != nil {
		return err
	}
	if r.work, err = os.MkdirTemp(output, ".work-"); err != nil {
		return err
	}
	r.out = filepath.Join(r.work, "out")
	return os.Mkdir(r.out, 0o755)
}

// sourceDate returns the date for every file. It rises from release to release, which lets an installed orca-ctl
// recognise an older controller.
func sourceDate(root string) (_ time.Time, err error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		if text, err = run(exec.Command("git", "-C", root, "log", "-1", "--no-show-signature", "--format=%ct")); err != nil {
			return time.Time{}, err
		}
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return time.Unix(seconds, 0).UTC(), err
}

// build returns the path of orca-ctl for a target, and builds it at the first call.
func (r *release) build(target string) (string, error) {
	path := filepath.Join(r.work, target, programName(target))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	cmd := exec.Command("go", "run", "./hosts/internal/cmd/release", "-o", path, "-version", r.version, "-target", target, "-agents", r.agents)
	cmd.Dir = r.root
	_, err := run(cmd)
	return path, err
}

func programName(target string) string {
	if strings.HasPrefix(target, "windows/") {
		return "orca-ctl.exe"
	}
	return "orca-ctl"
}

func (r *release) pack(target string, extras []file) error {
	path, err := r.build(target)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	goos, arch, _ := strings.Cut(target, "/")
	name := fmt.Sprintf("orca-ctl_%s_%s_%s", r.version, goos, arch)
	base := filepath.Join(r.out, name)
	all := append([]file{{programName(target), "usr/bin/orca-ctl", 0o755, content}}, extras...)
	if goos == "windows" {
		return r.writeZip(base+".zip", name, all)
	}
	if err := r.writeTarGz(base+".tar.gz", name, all); err != nil || goos != "linux" {
		return err
	}
	return r.packLinux(base, arch, all)
}

func (r *release) sum() error {
	entries, err := os.ReadDir(r.out)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		content, err := os.ReadFile(filepath.Join(r.out, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
	}
	return os.WriteFile(filepath.Join(r.out, checksums), sums, 0o644)
}

// publish replaces the last release in output, and leaves all else there.
func (r *release) publish(output string) error {
	old, err := os.ReadDir(output)
	for _, entry := range old {
		if strings.HasPrefix(entry.Name(), "orca-ctl_") {
			err = errors.Join(err, os.RemoveAll(filepath.Join(output, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	fresh, err := os.ReadDir(r.out)
	for _, entry := range fresh {
		err = errors.Join(err, os.Rename(filepath.Join(r.out, entry.Name()), filepath.Join(output, entry.Name())))
	}
	return err
}

// run returns a command's output, or an error with its standard error.
func run(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), nil
}
