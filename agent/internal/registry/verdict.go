package registry

import (
	"fmt"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Observer is what a verdict may look at.
type Observer struct {
	Here  func() (proc.Place, error)
	Check func(proc.Identity) (proc.Presence, error)
	// RunLocked reports whether a holder has the session's run lock.
	RunLocked func() bool
}

// Judge returns the session with its verdict, from the current process table.
func (f Folder) Judge(record *Record) wire.Session {
	return Observer{
		Here:      proc.Here,
		Check:     proc.Identity.Check,
		RunLocked: func() bool { return lockfile.Held(f.RunLock()) },
	}.Judge(record)
}

// Judge returns the session with its verdict.
func (o Observer) Judge(record *Record) wire.Session {
	session := record.Session
	session.Verdict, session.Evidence = o.verdict(record)
	held := session.Verdict == wire.Unverifiable
	if run := record.Run; run != nil {
		session.PID = run.Process.PID
		if run.Exit != nil {
			session.ExitCode, session.Lost, session.Stopped = run.Exit.Code, run.Exit.Lost, run.Exit.Stopped
		}
		if session.Verdict == wire.Live {
			if presence, err := o.Check(run.Holder); err == nil && presence == proc.Present {
				session.HolderPID, held = run.Holder.PID, true
			} else {
				session.Evidence += "; its holder is gone, so it is no longer heard: stop it, then resume"
			}
		}
	}
	if !held {
		clearLiveState(&session)
	}
	if record.Run != nil && record.Run.Exit != nil {
		describeMove(&session)
	}
	if session.Pending == nil {
		session.Pending = []wire.Pending{}
	}
	return session
}

// clearLiveState resets the fields that are only valid while a holder has a running process.
func clearLiveState(session *wire.Session) {
	session.Pending, session.Background, session.InTurn = nil, nil, false
	session.Activity = wire.Idle
	session.Queue = slices.Clone(session.Queue)
	for i, prompt := range session.Queue {
		if prompt.State == wire.StateSent {
			session.Queue[i].State = wire.StateUnknown
		}
	}
}

func (o Observer) verdict(record *Record) (wire.Verdict, string) {
	run := record.Run
	if run == nil {
		return wire.Unverifiable, "no process is recorded yet"
	}
	if run.Exit != nil {
		return wire.Exited, run.Exit.Evidence
	}
	here, err := o.Here()
	if err != nil {
		return wire.Unverifiable, "the process table cannot be read: " + err.Error()
	}
	if proc.RunsUnproved && record.Place.Boot.ID == "" {
		return wire.Unverifiable, "the process table could not be read when it started"
	}
	pid := run.Process.PID
	if !record.Place.Boot.Same(here.Boot) {
		switch {
		case record.Place.Machine.Distro != here.Machine.Distro && record.Place.Machine.Distro != "":
			return wire.Unverifiable, "it belongs to the WSL distro " + record.Place.Machine.Distro
		case !record.Place.Machine.Same(here.Machine):
			return wire.Unverifiable, fmt.Sprintf("it belongs to another machine, %s, that shares this folder", record.Place.Machine.Hostname)
		case o.RunLocked():
			return wire.Unverifiable, "it is held in another container that shares this folder and hostname"
		}
		return wire.Exited, fmt.Sprintf("the host has rebooted since pid %d started", pid)
	}
	if run.Replacing {
		if presence, err := o.Check(run.Holder); err == nil && presence == proc.Present {
			return wire.Live, fmt.Sprintf("its holder, pid %d, is replacing pid %d after a rewind", run.Holder.PID, pid)
		}
	}
	switch presence, err := o.Check(run.Process); {
	case err != nil:
		return wire.Unverifiable, "the process table cannot be read: " + err.Error()
	case presence == proc.Absent:
		return wire.Exited, fmt.Sprintf("pid %d is gone", pid)
	case presence == proc.Reused:
		return wire.Exited, fmt.Sprintf("pid %d now belongs to another process", pid)
	case presence == proc.Zombie:
		return wire.Exited, fmt.Sprintf("pid %d has ended and is a zombie", pid)
	}
	return wire.Live, fmt.Sprintf("pid %d, start time matches", pid)
}

// Foreign reports whether the session may be held somewhere that this process
// cannot see. Then no holder may be started for it here.
func (f Folder) Foreign(record *Record) bool {
	if proc.RunsUnproved && record.Place.Boot.ID == "" && f.Holder().Served() {
		return false // A holder has it, so no other could start.
	}
	return record.Unended() && !record.ThisBoot() && f.Judge(record).Verdict == wire.Unverifiable
}

// ThisBoot reports whether the record's pids are those of this process table.
func (r *Record) ThisBoot() bool {
	here, err := proc.Here()
	return err == nil && r.Place.Boot.Same(here.Boot)
}
