//go:build unix

package sshhost

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
)

// A host's folder holds the client's files, "home", and "shared", which the
// host mounts for its keys, settings and log. "engine" names what runs it, if
// it is a container.
const folderPrefix = "orca-testhost-"

// claimFolder first removes the folders whose owners have died.
func (h *Host) claimFolder() error {
	return need.Locked("hosts", func(string) (err error) {
		others, _ := filepath.Glob(filepath.Join(os.TempDir(), folderPrefix+"*"))
		for _, dir := range others {
			// What cannot be removed now is tried again at the next start.
			_ = sweep(dir)
		}
		if h.dir, err = os.MkdirTemp("", folderPrefix); err != nil {
			return err
		}
		h.Name = cmp.Or(h.opts.Name, "host"+strings.TrimPrefix(filepath.Base(h.dir), folderPrefix))
		h.HomeOnDisk = h.path("home")
		if err := errors.Join(os.Mkdir(h.path("shared"), 0o755), os.Mkdir(h.HomeOnDisk, 0o700)); err != nil {
			return err
		}
		if h.owner, err = os.Create(h.path("shared", "owner")); err != nil {
			return err
		}
		return unix.Flock(int(h.owner.Fd()), unix.LOCK_EX)
	})
}

func sweep(dir string) error {
	owner, err := os.Open(filepath.Join(dir, "shared", "owner"))
	if err != nil {
		return err
	}
	defer owner.Close()
	var stat unix.Stat_t
	if err := unix.Lstat(dir, &stat); err != nil || int(stat.Uid) != os.Geteuid() {
		return err
	}
	if err := unix.Flock(int(owner.Fd()), unix.LOCK_SH|unix.LOCK_NB); err != nil {
		return err
	}
	return errors.Join(killEmbedded(dir), remove(dir))
}

func remove(dir string) error {
	if name, err := os.ReadFile(filepath.Join(dir, "engine")); err == nil {
		if err := engine(name).remove(filepath.Base(dir)); err != nil {
			return err
		}
	}
	_ = unix.Unmount(filepath.Join(dir, "disk"), unmountNow) // Few hosts have one.
	return os.RemoveAll(dir)
}

// fetchProviders returns their folder on this machine.
func (h *Host) fetchProviders(ctx context.Context) (string, error) {
	bin, err := providers.Fetch(ctx, h.opts.Providers...)
	if err != nil {
		return "", unavailable(err)
	}
	return bin, nil
}

func (h *Host) configureProviders(path string) error {
	return providers.Home{Dir: h.Home, Path: path, API: h.opts.API.URL, Trusted: h.opts.Trusted, Login: h.opts.Login}.Write(h.HomeOnDisk)
}
