// Package pack compiles agents and stores them compressed. A file's name,
// OS-ARCH.SIZE.SHA256.gz, says all that is needed without opening it.
package pack

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const module = "orca-ctl.invalid/orca-ctl"

// Platforms are those that the agent is written for.
func Platforms() []string {
	return []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}
}

// Build returns the go command's arguments, and additions to its environment,
// for a static program that runs on every machine of the platform.
func Build(platform, version, output string) (args, env []string) {
	ldflags := "-s -w"
	goos, goarch, _ := strings.Cut(platform, "/")
	if version != "" {
		ldflags += " -X '" + module + "/internal/build.Version=" + version + "'"
	}
	return []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=" + ldflags, "-o", output},
		[]string{"CGO_ENABLED=0", "GOOS=" + goos, "GOARCH=" + goarch, "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off", "GOFLAGS=-mod=readonly"}
}

// File is a stored agent. Size and Sum are those of the program, unpacked.
type File struct {
	Name string
	Size int
	Sum  string
}

// List returns the folder's agents by platform.
func List(folder fs.FS) map[string]File {
	files := map[string]File{}
	entries, _ := fs.ReadDir(folder, ".")
	for _, entry := range entries {
		parts := strings.Split(entry.Name(), ".")
		if len(parts) != 4 || parts[3] != "gz" || len(parts[2]) != 2*sha256.Size {
			continue
		}
		if size, err := strconv.Atoi(parts[1]); err == nil {
			files[strings.Replace(parts[0], "-", "/", 1)] = File{Name: entry.Name(), Size: size, Sum: parts[2]}
		}
	}
	return files
}

// Gzip compresses as well as the standard library can.
func Gzip(program []byte) ([]byte, error) {
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, err := zip.Write(program)
	err = errors.Join(err, zip.Close())
	return packed.Bytes(), err
}

// Write makes program the platform's one agent in dir, unless it already is.
func Write(dir, platform string, program []byte) (File, error) {
	return WriteWith(dir, platform, program, Gzip)
}

// WriteWith is Write with another maker of gzip streams.
func WriteWith(dir, platform string, program []byte, compress func([]byte) ([]byte, error)) (File, error) {
	file := File{Size: len(program), Sum: sum(program)}
	file.Name = fmt.Sprintf("%s.%d.%s.gz", strings.Replace(platform, "/", "-", 1), file.Size, file.Sum)
	old, had := List(os.DirFS(dir))[platform]
	if old == file {
		return file, nil
	}
	packed, err := compress(program)
	if err != nil {
		return file, err
	}
	temp := filepath.Join(dir, ".part-"+rand.Text())
	defer os.Remove(temp)
	if err := os.WriteFile(temp, packed, 0o644); err != nil {
		return file, err
	}
	if had {
		_ = os.Remove(filepath.Join(dir, old.Name))
	}
	return file, os.Rename(temp, filepath.Join(dir, file.Name))
}

func sum(content []byte) string {
	hash := sha256.Sum256(content)
	return hex.EncodeToString(hash[:])
}

// Agent is a compressed agent in memory.
type Agent struct {
	File
	Gzip []byte
}

// Read loads the file from the folder that listed it.
func (f File) Read(folder fs.FS) (*Agent, error) {
	content, err := fs.ReadFile(folder, f.Name)
	return &Agent{File: f, Gzip: content}, err
}

// Unpack returns the program. gzip's own checksum catches damage.
func (a *Agent) Unpack() ([]byte, error) {
	zip, err := gzip.NewReader(bytes.NewReader(a.Gzip))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(zip)
}
