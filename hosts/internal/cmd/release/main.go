// Command release builds an orca-ctl that carries its agents.
//
//	go run ./hosts/internal/cmd/release -o bin/orca-ctl [-version V] [-agents linux/amd64,...]
//
// With -o, it writes nothing else into the checkout. Without, it only puts the
// agents where `go build -tags release` embeds them from.
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/agents/pack"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
)

const here = runtime.GOOS + "/" + runtime.GOARCH

type release struct {
	root       string // the module's folder
	work       string // kept between runs, so that what has not changed is neither linked nor compressed
	version    string
	crash      bool   // adds the crash points that testenv/chaos uses
	race       bool   // adds the race detector, which needs cgo
	libdeflate string // the path of libdeflate-gzip, or empty
}

func main() {
	output := flag.String("o", "", "where to write orca-ctl")
	version := flag.String("version", "", "the version of orca-ctl and its agents")
	agents := flag.String("agents", "linux/amd64,linux/arm64,windows/amd64,"+strings.Replace(here, "windows/arm64", "windows/amd64", 1), "the platforms to carry agents for, or `all`")
	target := flag.String("target", here, "the platform that orca-ctl runs on")
	crash := flag.Bool("crash", false, "add crash points, for tests")
	race := flag.Bool("race", false, "add the race detector, for tests on this platform")
	flag.Parse()
	platforms := slices.Compact(slices.Sorted(strings.SplitSeq(*agents, ",")))
	if *agents == "all" {
		platforms = pack.Platforms()
	}
	if err := run(*output, *version, *target, *crash, *race, platforms); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(output, version, target string, crash, race bool, platforms []string) error {
	if strings.ContainsAny(version, "'\n") {
		return errors.New("a version cannot have a quote or a newline")
	}
	r, err := open(version)
	if err != nil {
		return err
	}
	r.crash, r.race = crash, race
	lock, err := lockfile.Take(filepath.Join(r.work, "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()

	embedded := filepath.Join(r.root, "hosts", "internal", "agents", "built")
	dir := r.work
	if output == "" {
		dir = embedded
	}
	overlay := map[string]string{}
	for _, stale := range pack.List(os.DirFS(embedded)) {
		overlay[filepath.Join(embedded, stale.Name)] = ""
	}
	for _, platform := range platforms {
		file, err := r.agent(platform, dir)
		if err != nil {
			return fmt.Errorf("build the agent for %s: %w", platform, err)
		}
		overlay[filepath.Join(embedded, file.Name)] = filepath.Join(dir, file.Name)
	}
	if output == "" {
		return nil
	}
	return r.controller(target, output, overlay)
}

func open(version string) (*release, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("find the module: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	r := &release{root: filepath.Dir(strings.TrimSpace(string(goMod))), version: version}
	r.libdeflate, _ = exec.LookPath("libdeflate-gzip")
	key := sha256.Sum256([]byte(r.root + "\n" + version + "\n" + r.libdeflate))
	r.work = filepath.Join(cache, "orca-ctl-release", fmt.Sprintf("%x", key[:8]))
	return r, os.MkdirAll(r.work, 0o700)
}

func (r *release) agent(platform, dir string) (pack.File, error) {
	if !slices.Contains(pack.Platforms(), platform) {
		return pack.File{}, fmt.Errorf("the platforms are %s", strings.Join(pack.Platforms(), ", "))
	}
	output := filepath.Join(r.work, "orca-agent-"+strings.Replace(platform, "/", "-", 1))
	args, env := pack.Build(platform, r.version, output)
	if err := r.build("./cmd/orca-agent", env, args); err != nil {
		return pack.File{}, err
	}
	program, err := os.ReadFile(output)
	if err != nil {
		return pack.File{}, err
	}
	return pack.WriteWith(dir, platform, program, r.compress)
}

func (r *release) controller(platform, output string, overlay map[string]string) error {
	output, err := filepath.Abs(output)
	if err != nil {
		return err
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{overlay})
	if err != nil {
		return err
	}
	file := filepath.Join(r.work, "overlay.json")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return err
	}
	args, env := pack.Build(platform, r.version, output)
	return r.build("./cmd/orca-ctl", env, append(args, "-overlay="+file), "release")
}

func (r *release) build(pkg string, env, args []string, tags ...string) error {
	if r.crash {
		tags = append(tags, "crash")
	}
	if r.race {
		args, env = append(args, "-race"), append(env, "CGO_ENABLED=1")
	}
	cmd := exec.Command("go", append(args, "-tags="+strings.Join(tags, ","), pkg)...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.root, append(os.Environ(), env...), os.Stderr
	return cmd.Run()
}

// compress prefers libdeflate, whose gzip stream is about 6% shorter than Go's.
func (r *release) compress(program []byte) ([]byte, error) {
	if r.libdeflate == "" {
		return pack.Gzip(program)
	}
	cmd := exec.Command(r.libdeflate, "-12", "-c")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(program), os.Stderr
	return cmd.Output()
}
