package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/cmd/internal/manual"
)

// file is one file of every artifact.
type file struct {
	archived  string // its path in an archive
	installed string // its path in a Linux package, or empty
	mode      fs.FileMode
	content   []byte
}

// extras are the completions and man pages, as this machine's orca-ctl gives them.
func (r *release) extras() ([]file, error) {
	program, err := r.build(here)
	if err != nil {
		return nil, err
	}
	ask := func(args ...string) (string, error) {
		cmd := exec.Command(program, args...)
		cmd.Env = []string{}
		return run(cmd)
	}
	var all []file
	for _, shell := range []struct{ name, archived, installed string }{
		{"bash", "orca-ctl.bash", "usr/share/bash-completion/completions/orca-ctl"},
		{"fish", "orca-ctl.fish", "usr/share/fish/vendor_completions.d/orca-ctl.fish"},
		{"powershell", "orca-ctl.ps1", ""},
		{"zsh", "_orca-ctl", debianZsh + "_orca-ctl"},
	} {
		script, err := ask("completion", shell.name)
		if err != nil {
			return nil, err
		}
		all = append(all, file{"completions/" + shell.archived, shell.installed, 0o644, []byte(script)})
	}
	pages, err := manual.Manual{
		Program: "orca-ctl", Summary: summary, Version: r.version, Date: r.date,
		Help: func(command ...string) (string, error) { return ask(slices.Concat(command, []string{"--help"})...) },
	}.Pages()
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		page := "man/man1/" + name + ".gz"
		all = append(all, file{page, "usr/share/" + page, 0o644, compress([]byte(pages[name]))})
	}
	return all, err
}

func compress(content []byte) []byte {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	_, _ = zip.Write(content) // Writing to a buffer cannot fail.
	zip.Close()
	return out.Bytes()
}

func (r *release) writeTarGz(path, folder string, all []file) error {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, f := range all {
		header := &tar.Header{Name: folder + "/" + f.archived, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: r.date}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), os.WriteFile(path, compress(out.Bytes()), 0o644))
}

// writeZip leaves out the man pages, which Windows cannot show.
func (r *release) writeZip(path, folder string, all []file) error {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range all {
		if strings.HasPrefix(f.archived, "man/") {
			continue
		}
		header := &zip.FileHeader{Name: folder + "/" + f.archived, Method: zip.Deflate, Modified: r.date}
		header.SetMode(f.mode)
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(f.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), os.WriteFile(path, out.Bytes(), 0o644))
}
