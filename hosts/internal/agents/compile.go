//go:build !release

package agents

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/agents/pack"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// compiler is a lock that is held while compiling, so that many new hosts cause only one build.
var compiler = make(chan struct{}, 1)

// compiled names its agents after their source, so that a host that has one needs no compiler run.
type compiled struct {
	source  fs.FS
	version string
	sum     func() string
	shell   shell.Shell
	cache   string
}

func sourceSum(source fs.FS, version string) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q\n", version)
	// An embedded tree cannot fail to be read.
	_ = fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if !entry.IsDir() && !strings.HasSuffix(path, "_test.go") {
			content, _ := fs.ReadFile(source, path)
			fmt.Fprintf(hash, "%q %d\n%s", path, len(content), content)
		}
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil))
}

func (c compiled) Names() map[string]string {
	names := map[string]string{}
	for _, platform := range pack.Platforms() {
		sum := sha256.Sum256([]byte(c.sum() + platform))
		names[platform] = fileName(platform, hex.EncodeToString(sum[:]))
	}
	return names
}

func (c compiled) Load(ctx context.Context, platform string, compiling func()) (*pack.Agent, error) {
	if !filepath.IsAbs(c.cache) {
		return nil, errors.New("there is no cache folder to compile the agent into")
	}
	dir := filepath.Join(c.cache, c.Names()[platform])
	if agent := cached(dir, platform); agent != nil {
		return agent, nil
	}
	compiling()
	select {
	case compiler <- struct{}{}:
		defer func() { <-compiler }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if agent := cached(dir, platform); agent != nil {
		return agent, nil
	}
	file, err := c.compile(ctx, platform, dir)
	if err != nil {
		return nil, fmt.Errorf("compile the agent for %s: %w", platform, err)
	}
	return file.Read(os.DirFS(dir))
}

// cached returns the agent in dir, or nil if there is no intact one. It removes a damaged one.
func cached(dir, platform string) *pack.Agent {
	file, ok := pack.List(os.DirFS(dir))[platform]
	if !ok {
		return nil
	}
	agent, err := file.Read(os.DirFS(dir))
	if err == nil {
		_, err = agent.Unpack()
	}
	if err != nil {
		_ = os.Remove(filepath.Join(dir, file.Name))
		return nil
	}
	return agent
}

func (c compiled) compile(ctx context.Context, platform, dir string) (pack.File, error) {
	goTool := c.shell.Find("go")
	if goTool == "" {
		return pack.File{}, errors.New("this orca-ctl carries only the agent's source, and there is no go on PATH; put it there, or use an orca-ctl from `make build`")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return pack.File{}, err
	}
	work, err := os.MkdirTemp(dir, "source-")
	if err != nil {
		return pack.File{}, err
	}
	defer os.RemoveAll(work)
	if err := os.CopyFS(work, c.source); err != nil {
		return pack.File{}, err
	}
	output := filepath.Join(work, "orca-agent")
	args, env := pack.Build(platform, c.version, output)
	cmd := c.shell.Command(ctx, goTool, append(args, "./cmd/orca-agent")...)
	cmd.Dir, cmd.Env = work, append(cmd.Env, env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return pack.File{}, fmt.Errorf("go build: %w: %s; an orca-ctl from `make build` needs no compiler", err, plain.Brief(string(out), 1000))
	}
	program, err := os.ReadFile(output)
	if err != nil {
		return pack.File{}, err
	}
	return pack.Write(dir, platform, program)
}
