package claude

import (
	"cmp"
	"fmt"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ignoredSubtypes lists the system lines that tell a user nothing new: they repeat a tool call or a result, report
// progress, or serve another front end.
var ignoredSubtypes = []string{
	"api_error", "away_summary", "bridge_state", "bridge_status", "checkpoint_done", "cloud_session_delta",
	"cloud_session_status", "commands_changed", "control_request_progress", "dev_intent", "elicitation_complete",
	"feedback_draft_queued", "file_snapshot", "files_persisted", "hook_progress", "hook_response", "hook_started",
	"inherited_asks_settled", "late_allow_not_run", "memory_recall", "memory_saved", "mirror_error", "peer_message_hold",
	"per_turn_effort_changed", "permission_check_status", "permission_denied", "plugin_install", "post_turn_summary",
	"session_metadata", "session_title_changed", "shell_cwd", "start_folder", "stop_hook_summary", "task_list_statuses",
	"task_progress", "task_summary", "thinking", "thinking_tokens", "turn_duration", "turn_handoff_available",
	"turn_preempted", "turn_starting", "ui_focus", "ui_invalidate", "ui_log", "ui_notify_cancel", "ui_panes", "ui_placed",
	"ui_scroll", "ui_status", "upgrade_relay_marker", "vcs_state_changed", "worker_shutting_down",
}

func (a *adapter) system(m *output) (known bool) {
	switch m.Subtype {
	case "init":
		a.follow(m.Session)
		a.turnBegan()
		a.followMode(m.PermissionMode)
		for _, server := range m.Servers {
			if server.Status == "failed" && !slices.Contains(a.failedServers, server.Name) {
				a.failedServers = append(a.failedServers, server.Name)
				a.Notice("the MCP server " + server.Name + " did not start")
			}
		}
	case "session_state_changed":
		if m.State == "idle" {
			a.idle()
		}
	case "api_retry":
		a.answering, a.retrying = true, true
		cause := m.Error
		if m.ErrorStatus != 0 {
			cause = fmt.Sprintf("%s, HTTP %d", cause, m.ErrorStatus)
		}
		a.Status(wire.StateRetrying, fmt.Sprintf("the model API failed (%s); retry %d of %d", cause, m.Attempt, m.MaxRetries))
	case "status":
		switch m.Status {
		case "compacting":
			a.turnBegan()
		case "requesting":
			a.answering = true
		}
		a.Notice(m.CompactError)
		a.followMode(m.PermissionMode)
	case "compact_boundary":
		a.Notice("the conversation was compacted")
	case "informational", "notification", "local_command_output", "model_refusal_no_fallback", "permission_retry",
		"scheduled_task_fire", "ui_notify", "ui_toast":
		a.Notice(cmp.Or(m.Content, m.Text))
	case "model_fallback", "model_consent_fallback", "model_refusal_fallback":
		a.Warn(cmp.Or(m.Content, fmt.Sprintf("claude uses %s in place of %s", m.FallbackModel, m.OriginalModel)))
	case "code_change_published":
		a.Notice(relay.Join(": ", relay.Join(" ", "pull request", m.Action), m.URL))
	case "instruction_size_warning":
		a.Notice("the instruction files, such as CLAUDE.md, are longer than claude recommends")
	case "file_attachments_missing":
		a.Warn("claude could not load a file that was attached to the prompt")
	case "agents_killed":
		a.Notice("claude stopped its background agents")
	case "task_notification":
		if !m.Ambient {
			a.Notice(relay.Brief(relay.Join(": ", "task "+m.Status, m.Summary)))
		}
		a.taskEvent(m)
	case "task_started", "task_updated", "background_tasks_changed":
		a.taskEvent(m)
	case "session_writes_lost":
		a.Warn("claude could not write its transcript: the disk is full")
	default:
		return slices.Contains(ignoredSubtypes, m.Subtype)
	}
	return true
}
