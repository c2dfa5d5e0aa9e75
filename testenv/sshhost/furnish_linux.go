package sshhost

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/testenv/internal/shell"
)

// Names and places inside a host.
const (
	devID        = 1000
	devHome      = "/home/" + User
	providersDir = "/opt/providers"
	systemPath   = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
)

// initArgs is a host's first process. It reaps orphans, as a real init does.
var initArgs = []string{"catatonit", "--", "sh", sharedDir + "/init"}

// prepareFiles writes the host's home and settings, and returns all it must mount.
func (h *Host) prepareFiles(ctx context.Context) ([]Mount, error) {
	h.Home = devHome
	if other := h.opts.ShareHome; other != nil {
		h.HomeOnDisk = other.HomeOnDisk
	}
	mounts := []Mount{
		{Source: h.path("shared"), Target: sharedDir},
		{Source: h.HomeOnDisk, Target: devHome, NoExec: h.opts.NoExecHome},
	}
	if h.opts.API != nil {
		bin, err := h.fetchProviders(ctx)
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, Mount{Source: bin, Target: providersDir, ReadOnly: true})
		if err := h.configureProviders(providersDir + ":" + systemPath); err != nil {
			return nil, err
		}
	}
	if h.opts.Disk != "" {
		if err := h.makeDisk(); err != nil {
			return nil, err
		}
		mounts = append(mounts, Mount{Source: h.DiskOnDisk(), Target: h.opts.Disk})
	}
	return append(mounts, h.opts.Mounts...), errors.Join(
		h.finishHome(),
		os.WriteFile(h.path("shared", "sshd_config"), []byte(h.sshdConfig()), 0o644),
		os.WriteFile(h.path("shared", "init"), []byte(h.initScript()), 0o644),
	)
}

// finishHome adds the client's key and the folders on the way to a tmpfs, and
// gives everything to dev.
func (h *Host) finishHome() error {
	for path := range h.opts.Tmpfs {
		if below, ok := strings.CutPrefix(path, devHome+"/"); ok {
			if err := os.MkdirAll(filepath.Join(h.HomeOnDisk, below), 0o700); err != nil {
				return err
			}
		}
	}
	key, err := os.ReadFile(h.path("shared", "authorized_keys"))
	if err != nil {
		return err
	}
	keys := filepath.Join(h.HomeOnDisk, ".ssh", "authorized_keys")
	others, _ := os.ReadFile(keys)
	if err := errors.Join(os.MkdirAll(filepath.Dir(keys), 0o700), os.WriteFile(keys, append(others, key...), 0o600)); err != nil {
		return err
	}
	return filepath.WalkDir(h.HomeOnDisk, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, devID, devID))
	})
}

// sshdConfig relies on the first value of a keyword winning. Subsystem may be
// given only once, and the last MaxStartups wins, so their defaults yield to the
// caller's. Match blocks go last.
func (h *Host) sshdConfig() string {
	extra, match, hasMatch := strings.Cut("\n"+strings.Join(h.opts.SSHDConfig, "\n"), "\nMatch ")
	config := extra + "\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPrintMotd no\n"
	if !strings.Contains(extra, "MaxStartups") {
		config += "MaxStartups 100\n"
	}
	if h.opts.Kind == Systemd {
		config += "UsePAM yes\n"
	}
	if !strings.Contains(extra, "Subsystem") {
		config += "Subsystem sftp /usr/lib/openssh/sftp-server\n"
	}
	if hasMatch {
		config += "Match " + match + "\n"
	}
	return config
}

// initScript ends, and the host with it, if the server fails or the owner's lock comes free.
func (h *Host) initScript() string {
	script := "set -e\ncd " + sharedDir + "\nexec >>log 2>&1\n"
	for path := range h.opts.Tmpfs {
		script += fmt.Sprintf("chown %d:%[1]d %s\nchmod 700 %[2]s\n", devID, shell.Quote(path))
	}
	server := "/usr/sbin/sshd -D -e -f %[1]s/sshd_config -h %[1]s/host_key -o ListenAddress=%[2]s"
	if h.opts.Kind == BusyBox {
		server = "/bin/dropbear -F -E -s -r %[1]s/dropbear_key -p %[2]s"
	}
	return script + "mkdir -p /run/sshd\n(flock -s owner true && kill $$) &\nexec " +
		fmt.Sprintf(server, sharedDir, h.Relay.Addr()) + "\n"
}

func (m Mount) flags() string {
	flags := "rw"
	if m.ReadOnly {
		flags = "ro"
	}
	if m.NoExec {
		flags += ",noexec"
	}
	return flags
}
