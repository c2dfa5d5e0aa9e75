package sshhost

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	diskSize   = 1 << 30
	unmountNow = unix.MNT_DETACH
)

// DiskOnDisk is Options.Disk as this process sees it.
func (h *Host) DiskOnDisk() string { return h.path("disk") }

// makeDisk mounts the disk outside the host, where a reboot does not reach it.
func (h *Host) makeDisk() error {
	inHome := filepath.Join(h.HomeOnDisk, strings.TrimPrefix(h.opts.Disk, devHome))
	if err := errors.Join(os.MkdirAll(inHome, 0o700), os.Mkdir(h.DiskOnDisk(), 0o700)); err != nil {
		return err
	}
	if h.opts.PowerCuts {
		return h.makeImage()
	}
	return unix.Mount("tmpfs", h.DiskOnDisk(), "tmpfs", 0, fmt.Sprintf("size=%d,mode=700,uid=%d,gid=%[2]d", diskSize, devID))
}

// FillDisk shrinks Options.Disk to what it holds now.
func (h *Host) FillDisk() error {
	if h.opts.PowerCuts {
		return h.fillImage()
	}
	for {
		var disk unix.Statfs_t
		if err := unix.Statfs(h.DiskOnDisk(), &disk); err != nil {
			return err
		}
		// The kernel refuses a size that a write has passed meanwhile, and takes zero for no limit.
		if err := h.resizeDisk(max(1, disk.Blocks-disk.Bfree) * uint64(disk.Bsize)); !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
}

// FreeDisk undoes FillDisk.
func (h *Host) FreeDisk() error {
	if h.opts.PowerCuts {
		return errors.Join(os.RemoveAll(h.filler()), h.syncDisk()) // Or a power cut would bring the filler back.
	}
	return h.resizeDisk(diskSize)
}

func (h *Host) resizeDisk(size uint64) error {
	return unix.Mount("", h.DiskOnDisk(), "", unix.MS_REMOUNT, fmt.Sprint("size=", size))
}

// Proc is the path of the host's /proc as this process sees it. It must not be
// used during a Reboot, and Embedded has none.
func (h *Host) Proc() string { return "/proc/" + h.machine.(*isolated).init() + "/root/proc" }
