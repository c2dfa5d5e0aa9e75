package wsl

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
)

const (
	devID     = 1000
	guestPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Distro is Debian with the users dev, who is the default, and root.
type Distro struct {
	Name string
	// Home is dev's, on this disk.
	Home string
	// MountRoot is where the drives are, as in wsl.conf. Set it before the distro starts.
	MountRoot string

	windows *Windows
	dir     string
	// providers is their folder on this disk, if the distro has them.
	providers string
	// The machine's mutex guards these.
	boot  *boot
	boots int
}

// boot is one life of a distro.
type boot struct {
	init    *exec.Cmd
	clients int
}

// bootScript runs in the distro's folder and new namespaces. Nothing that it mounts is seen outside them.
const bootScript = `
debian=$1 program=$2 name=$3 drive=$4 providers=$5
mount --make-rprivate /
umask 022
echo DESKTOP-7 >/proc/sys/kernel/hostname
mkdir -p upper work root c-upper c-work
mount -t overlay -o "lowerdir=$debian,upperdir=upper,workdir=work" overlay root
mkdir -p root/home/dev "root$drive"
mount --bind home root/home/dev
if [ -n "$providers" ]; then mount --bind -o ro "$providers" root/opt; else ip link set lo up; fi
chmod 777 c-upper
mount -t overlay -o lowerdir=../c,upperdir=c-upper,workdir=c-work 'C:\' "root$drive"
mount -t proc proc root/proc
mount -t tmpfs -o mode=755 tmpfs root/run
mount -t tmpfs -o mode=755 tmpfs root/dev
cp -a /dev/null /dev/zero /dev/urandom /dev/tty root/dev
mkdir -m 1777 root/dev/pts root/dev/shm root/run/WSL root/run/outside
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts root/dev/pts
ln -s pts/ptmx /proc/self/fd root/dev
touch root/init
mount --bind -o ro "$program" root/init
ln -sf /init root/usr/bin/wslpath
echo "$name $drive" >root/run/WSL/standin
echo 0123456789abcdef0123456789abcdef >root/etc/machine-id
cd root
pivot_root . run/outside
hash -r
umount -l /run/outside
echo
exec catatonit -- cat
`

// InstallProviders gives dev the real providers, before the distro starts. To reach the model API at this URL, it then
// shares the machine's network, as in WSL's mirrored mode.
func (d *Distro) InstallProviders(api string) {
	w := d.windows
	d.providers = providers.Bin(w.t)
	w.check(providers.Home{Dir: "/home/dev", Path: "/opt:" + guestPath, API: api}.Write(d.Home))
	w.check(exec.Command("chown", "-R", fmt.Sprint(devID, ":", devID), d.Home).Run())
}

// attach counts a client, and starts the distro for it if need be.
func (d *Distro) attach() (*boot, error) {
	w := d.windows
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished {
		return nil, os.ErrClosed
	}
	if d.boot == nil {
		var complaint strings.Builder
		init := exec.Command("/bin/sh", "-euc", bootScript, "sh", w.root, w.program, d.Name, d.drive(), d.providers)
		init.Dir, init.Env, init.Stderr = d.dir, []string{"PATH=" + guestPath}, &complaint
		init.SysProcAttr = &syscall.SysProcAttr{
			Setsid:     true,
			Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		}
		if d.providers == "" {
			init.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNET
		}
		_, _ = init.StdinPipe() // It closes with this process at the latest, and the distro ends with it.
		ready, _ := init.StdoutPipe()
		if err := init.Start(); err != nil {
			return nil, err
		}
		if _, err := ready.Read(make([]byte, 1)); err != nil {
			err = init.Wait()
			return nil, fmt.Errorf("%w: %s", err, &complaint)
		}
		d.boot = &boot{init: init}
		d.boots++
	}
	d.boot.clients++
	return d.boot, nil
}

func (d *Distro) detach(b *boot) {
	d.windows.mu.Lock()
	defer d.windows.mu.Unlock()
	if b.clients--; b.clients == 0 && d.boot == b {
		d.stop()
	}
}

// stop relies on the kernel, which ends a pid namespace with its first process.
func (d *Distro) stop() {
	if d.boot != nil {
		_ = d.boot.init.Process.Kill()
		_ = d.boot.init.Wait()
		d.boot = nil
	}
}

func (d *Distro) drive() string { return d.MountRoot + "/c" }

// launch is what a wsl.exe asks to have run.
type launch struct {
	user, dir string
	argv      []string
}

// run returns the program's exit code. The program outlives its client, unless the distro stops.
func (d *Distro) run(c *client, l launch) int {
	b, err := d.attach()
	if err != nil {
		return c.fail(err.Error(), "Service/CreateInstance/E_FAIL")
	}
	defer d.detach(b)
	home, id := "/home/dev", strconv.Itoa(devID)
	if l.user == "root" {
		home, id = "/root", "0"
	} else if l.user != "dev" {
		return c.fail("Der Benutzer wurde nicht gefunden.", "WSL_E_USER_NOT_FOUND")
	}
	if l.dir == "~" {
		l.dir = home
	}
	cmd := exec.Command("nsenter", "--target", strconv.Itoa(b.init.Process.Pid), "--mount", "--uts", "--ipc", "--net", "--pid",
		"--setuid", id, "--setgid", id, "/usr/bin/env", "-C", cmp.Or(l.dir, d.drive()), "--")
	cmd.Args = append(cmd.Args, l.argv...)
	cmd.Env = d.share(c.env, []string{
		"HOME=" + home, "USER=" + l.user, "LOGNAME=" + l.user, "SHELL=/bin/bash", "LANG=C.UTF-8", "WSL_DISTRO_NAME=" + d.Name,
		"PATH=" + guestPath + ":" + d.drive() + "/Windows/system32:" + d.drive() + "/npm",
	})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.stdio[0], c.stdio[1], c.stdio[2]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return c.fail(err.Error(), "Service/E_FAIL")
	}
	ended := make(chan struct{})
	d.windows.serving.Go(func() {
		_ = cmd.Wait()
		close(ended)
	})
	select {
	case <-c.gone:
		return failed
	case <-ended:
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

// share adds WSLENV and the variables that it lists: /p translates a path, and /w keeps one to Windows.
func (d *Distro) share(windows, guest []string) []string {
	list := environ.Get(windows, "WSLENV")
	for entry := range strings.SplitSeq(list, ":") {
		name, flags, _ := strings.Cut(entry, "/")
		value := environ.Get(windows, name)
		if below, ok := strings.CutPrefix(value, `C:`); ok && strings.ContainsAny(flags, "pl") {
			value = d.drive() + strings.ReplaceAll(below, `\`, "/")
		}
		if value != "" && !strings.Contains(flags, "w") {
			guest = environ.Set(guest, name+"="+value)
		}
	}
	return append(guest, "WSLENV="+list)
}

// State says how often the distro has started, and how many wsl.exe are attached. With none it is stopped.
func (d *Distro) State() (boots, clients int) {
	d.windows.mu.Lock()
	defer d.windows.mu.Unlock()
	if d.boot == nil {
		return d.boots, 0
	}
	return d.boots, d.boot.clients
}

// Find returns the pids, as the distro sees them, of its processes with this argument.
func (d *Distro) Find(argument string) (pids []int) {
	d.windows.mu.Lock()
	defer d.windows.mu.Unlock()
	if d.boot == nil {
		return nil
	}
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/proc/[0-9]*/cmdline", d.boot.init.Process.Pid))
	for _, path := range paths {
		if args, _ := os.ReadFile(path); strings.Contains(string(args), "\x00"+argument+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}
