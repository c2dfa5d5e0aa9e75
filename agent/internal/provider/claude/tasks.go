package claude

import (
	"encoding/json"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// task is a command, subagent or workflow as Claude describes it.
type task struct {
	ID          string `json:"task_id"`
	Type        string `json:"task_type"`
	Call        string `json:"tool_use_id"`
	Description string
	// Ambient marks Claude's own housekeeping.
	Ambient      bool
	Backgrounded bool `json:"is_backgrounded"`
}

var taskKinds = map[string]string{"local_bash": wire.TaskCommand, "local_agent": wire.TaskAgent, "remote_agent": wire.TaskAgent, "local_workflow": "workflow"}

// tasks follows the background tasks. Newer versions list them whole. Older ones report starts and ends, and a task
// that outlasts its tool call is in the background.
type tasks struct {
	running []task
	listed  bool
	shown   []wire.Task
}

func (a *adapter) taskEvent(m *output) {
	t := &a.tasks
	same := func(known task) bool { return known.ID == m.ID }
	switch {
	case m.Subtype == "background_tasks_changed":
		t.running, t.listed = m.Tasks, true
		for i := range t.running {
			t.running[i].Backgrounded = true
		}
	case t.listed:
	case m.Subtype == "task_started":
		_, calling := a.Tool(m.Call)
		m.Backgrounded = m.Backgrounded || !calling
		t.running = append(slices.DeleteFunc(t.running, same), m.task)
	case m.Subtype == "task_notification", slices.Contains([]string{"completed", "failed", "killed"}, m.Patch.Status):
		t.running = slices.DeleteFunc(t.running, same)
	}
	a.showTasks()
}

// callEnded moves the task that a tool call started, if that still runs, to the background.
func (a *adapter) callEnded(call string, failed bool) {
	t := &a.tasks
	i := slices.IndexFunc(t.running, func(known task) bool { return known.Call == call })
	switch {
	case i < 0:
	case failed:
		t.running = slices.Delete(t.running, i, i+1)
	default:
		t.running[i].Backgrounded = true
	}
	a.showTasks()
}

func (a *adapter) showTasks() {
	var now []wire.Task
	for _, t := range a.tasks.running {
		if kind, known := taskKinds[t.Type]; t.Backgrounded && !t.Ambient {
			if !known {
				kind = t.Type
			}
			now = append(now, wire.Task{ID: t.ID, Kind: kind, Summary: relay.Brief(t.Description)})
		}
	}
	if !slices.Equal(now, a.tasks.shown) {
		a.tasks.shown = now
		a.Emit(wire.Event{Kind: wire.KindBackground, Tasks: now})
	}
}

// withholdsResult reports whether Claude will keep a turn's result until its background agents have ended.
func (a *adapter) withholdsResult() bool {
	return a.old && slices.ContainsFunc(a.tasks.running, func(t task) bool {
		return t.Backgrounded && (t.Type == "local_agent" || t.Type == "local_workflow")
	})
}

func (a *adapter) StopTask(id string, done func(error)) {
	a.call(control{Subtype: "stop_task", Task: id}, func(_ json.RawMessage, err error) {
		if err != nil {
			done(wire.Errorf(wire.CodeFailed, "claude did not stop the task %s: %v", id, err))
			return
		}
		a.tasks.running = slices.DeleteFunc(a.tasks.running, func(t task) bool { return t.ID == id })
		a.showTasks()
		done(nil)
	})
}
