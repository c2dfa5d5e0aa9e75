// Package gate refuses a Linux artifact that would not run where its name says.
// It reads the finished files, and trusts nothing that built them.
package gate

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// newestGlibc is Debian 11's and Ubuntu 20.04's.
const newestGlibc = "2.31"

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

var (
	linuxName = regexp.MustCompile(`_linux_([a-z0-9]+)\.(tar\.gz|deb|rpm|AppDir|squashfs|AppImage)$`)
	// agentName is how an embedded agent is filed: by platform, size and hash.
	agentName = regexp.MustCompile(`built/([a-z]+)-([a-z0-9]+)\.[0-9]+\.([0-9a-f]{64})\.gz`)
)

// Folder checks every Linux artifact in dir, and the Linux agents in every other archive.
func Folder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var refusals []error
	checked := 0
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "orca-ctl_") {
			continue
		}
		checked++
		if err := artifact(filepath.Join(dir, entry.Name())); err != nil {
			refusals = append(refusals, fmt.Errorf("%s: %w", entry.Name(), err))
		}
	}
	if checked == 0 {
		return fmt.Errorf("%s holds no artifact", dir)
	}
	return errors.Join(refusals...)
}

func artifact(path string) error {
	files, err := unpack(path)
	if err != nil {
		return err
	}
	linux := linuxName.FindStringSubmatch(path)
	found := false
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, main := files[name], strings.TrimSuffix(filepath.Base(name), ".exe") == "orca-ctl" && !bytes.HasPrefix(files[name], []byte("#"))
		if linux != nil && (main || bytes.HasPrefix(content, []byte(elf.ELFMAG))) {
			err = program(content, linux[1])
		}
		if main && err == nil {
			found, err = true, agents(content)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if !found {
		return errors.New("holds no orca-ctl")
	}
	return nil
}

// program wants an ELF file for arch that is static, or content with newestGlibc.
func program(content []byte, arch string) error {
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("is no ELF program: %w", err)
	}
	if file.Machine != machines[arch] || file.Class != elf.ELFCLASS64 {
		return fmt.Errorf("is named for %s, but built for %v (%v)", arch, file.Machine, file.Class)
	}
	if !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return nil
	}
	needs, err := file.DynamicVersionNeeds()
	if err != nil {
		return fmt.Errorf("is dynamic, and does not say which glibc it needs: %w", err)
	}
	for _, library := range needs {
		for _, need := range library.Needs {
			if version, glibc := strings.CutPrefix(need.Dep, "GLIBC_"); glibc && tooNew(version) {
				return fmt.Errorf("needs %s from %s, and the limit is glibc %s; link it statically, or on an older system", need.Dep, library.Name, newestGlibc)
			}
		}
	}
	return nil
}

// tooNew also holds for a version that is a word, such as ABI_DT_RELR or PRIVATE.
func tooNew(version string) bool {
	have := numbers(version)
	return have == nil || slices.Compare(have, numbers(newestGlibc)) > 0
}

func numbers(version string) (all []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			return nil
		}
		all = append(all, n)
	}
	return all
}

// agents finds each agent that the program names among its gzip streams, and checks those for Linux.
func agents(content []byte) error {
	names := agentName.FindAllSubmatch(content, -1)
	if len(names) == 0 {
		return errors.New("carries no agent")
	}
	streams := gzipStreams(content)
	for _, name := range names {
		goos, arch := string(name[1]), string(name[2])
		agent, found := streams[string(name[3])]
		if !found {
			return fmt.Errorf("its agent for %s/%s is missing or damaged", goos, arch)
		}
		if goos != "linux" {
			continue
		}
		if err := program(agent, arch); err != nil {
			return fmt.Errorf("its agent for linux/%s %w", arch, err)
		}
	}
	return nil
}

// gzipStreams returns what each sound stream in content holds, by its SHA-256.
func gzipStreams(content []byte) map[string][]byte {
	streams := map[string][]byte{}
	for {
		at := bytes.Index(content, []byte("\x1f\x8b\x08"))
		if at < 0 {
			return streams
		}
		if unpacked, err := gunzip(content[at:]); err == nil {
			streams[fmt.Sprintf("%x", sha256.Sum256(unpacked))] = unpacked
		}
		content = content[at+1:]
	}
}

// gunzip reads the stream that content starts with, and ignores what follows it.
func gunzip(content []byte) ([]byte, error) {
	zip, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	zip.Multistream(false)
	return io.ReadAll(zip)
}
