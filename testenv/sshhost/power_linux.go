package sshhost

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// imageSize keeps the copy at each power cut quick.
	imageSize = 512 << 20
	// shutdownRequest is EXT4_IOC_SHUTDOWN, and withoutFlush its flag that writes neither data nor the log.
	shutdownRequest, withoutFlush = 0x8004587d, 2
)

func (h *Host) image() string { return h.path("disk.ext4") }

func (h *Host) makeImage() error {
	// With blocks held back for root, the user's disk could not be filled to the brim.
	if err := run(exec.Command("mkfs.ext4", "-q", "-m0", "-b4096", "-E", fmt.Sprintf("root_owner=%d:%[1]d", devID), h.image(), fmt.Sprint(imageSize>>10, "k"))); err != nil {
		return unavailable(err)
	}
	return h.mountImage()
}

// mountImage turns off the heuristic by which ext4 saves programs that rename a file without syncing it.
func (h *Host) mountImage() error {
	if err := run(exec.Command("mount", "-o", "loop,noauto_da_alloc", h.image(), h.DiskOnDisk())); err != nil {
		return unavailable(err)
	}
	return nil
}

// PowerCut is a Reboot that loses whatever was not synced to Options.Disk. It needs Options.PowerCuts.
func (h *Host) PowerCut() error {
	// Frozen first, so that no process acts on the errors of a disk that has stopped.
	if err := errors.Join(h.Freeze(), h.stopDisk(), h.machine.halt(), unix.Unmount(h.DiskOnDisk(), unmountNow)); err != nil {
		return err
	}
	// An open file can keep the stopped file system on its image, so the next boot gets a copy.
	if err := run(exec.Command("cp", "--sparse=always", h.image(), h.image()+".next")); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(h.image()+".next", h.image()), h.mountImage()); err != nil {
		return err
	}
	return h.machine.boot()
}

func (h *Host) stopDisk() error {
	disk, err := os.Open(h.DiskOnDisk())
	if err != nil {
		return err
	}
	defer disk.Close()
	return unix.IoctlSetPointerInt(int(disk.Fd()), shutdownRequest, withoutFlush)
}

func (h *Host) filler() string { return filepath.Join(h.DiskOnDisk(), "filler") }

// fillImage gives all free blocks to one file, without writing to them.
func (h *Host) fillImage() error {
	file, err := os.Create(h.filler())
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Fallocate(int(file.Fd()), 0, 0, imageSize); !errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("the disk is not full: %w", err)
	}
	return nil
}

func (h *Host) syncDisk() error { return run(exec.Command("sync", h.DiskOnDisk())) }
