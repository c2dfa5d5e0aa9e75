package wire

import (
	"errors"
	"fmt"
)

// Code names a kind of failure for programs. Messages are for people and may change.
type Code string

// The error codes.
const (
	CodeFailed              Code = "failed"
	CodeUsage               Code = "usage"
	CodeBadFrame            Code = "bad_frame"
	CodeTooLarge            Code = "too_large"
	CodeTimeout             Code = "timeout"
	CodeUnsupported         Code = "unsupported"
	CodeForbidden           Code = "forbidden"
	CodeConflict            Code = "conflict"
	CodeBadConfig           Code = "bad_config"
	CodeHostUnknown         Code = "host_unknown"
	CodeHostUnreachable     Code = "host_unreachable"
	CodeHostKeyUnknown      Code = "host_key_unknown"
	CodeHostKeyChanged      Code = "host_key_changed"
	CodeAuthFailed          Code = "auth_failed"
	CodeDeployFailed        Code = "deploy_failed"
	CodeOutcomeUnknown      Code = "outcome_unknown"
	CodeNameInUse           Code = "name_in_use"
	CodeAmbiguous           Code = "ambiguous"
	CodeSessionNotFound     Code = "session_not_found"
	CodeSessionExited       Code = "session_exited"
	CodeSessionMoved        Code = "session_moved"
	CodeLoggedOut           Code = "logged_out"
	CodeSessionLive         Code = "session_live"
	CodeUnverifiable        Code = "unverifiable"
	CodeHolderLost          Code = "holder_lost"
	CodeFolderNotFound      Code = "folder_not_found"
	CodeProviderNotFound    Code = "provider_not_found"
	CodeProviderTooOld      Code = "provider_too_old"
	CodeCapabilityUnknown   Code = "capability_unknown"
	CodeStartFailed         Code = "start_failed"
	CodeBadOption           Code = "bad_option"
	CodeBadImage            Code = "bad_image"
	CodeEnvMissing          Code = "env_missing"
	CodeConversationInUse   Code = "conversation_in_use"
	CodeRequestNotFound     Code = "request_not_found"
	CodeAlreadyAnswered     Code = "already_answered"
	CodePromptNotFound      Code = "prompt_not_found"
	CodePromptRejected      Code = "prompt_rejected"
	CodeCommentNotFound     Code = "comment_not_found"
	CodeTurnFailed          Code = "turn_failed"
	CodeSelectorNotFound    Code = "selector_not_found"
	CodeRuntimeUnavailable  Code = "runtime_unavailable"
	CodeTerminalHandleStale Code = "terminal_handle_stale"
	CodeTerminalNotWritable Code = "terminal_not_writable"
	CodeGitNotFound         Code = "git_not_found"
	CodeUnsavedWork         Code = "unsaved_work"
	CodeNothingToLand       Code = "nothing_to_land"
	CodeMergeConflict       Code = "merge_conflict"
	CodeHookFailed          Code = "hook_failed"
	CodeSetupFailed         Code = "setup_failed"
	CodeNoTickets           Code = "no_tickets"
	CodeTicketNotFound      Code = "ticket_not_found"
	CodeBadTicket           Code = "bad_ticket"
	CodeFileNotFound        Code = "file_not_found"
	CodeFileChanged         Code = "file_changed"
	CodePortClosed          Code = "port_closed"
	CodeJournalDamaged      Code = "journal_damaged"
	CodeNewerFormat         Code = "newer_format"
	CodeDiskFull            Code = "disk_full"
)

// Error is a failure as it crosses the wire.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Instead is the route that is available, if the error is that the requested route is not.
	Instead Route   `json:"instead,omitempty"`
	Remedy  *Remedy `json:"remedy,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an *Error with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ErrorOf returns err's whole message with the other fields of the Error that it
// wraps, or CodeFailed. It is nil for nil.
func ErrorOf(err error) *Error {
	if err == nil {
		return nil
	}
	whole := Error{Code: CodeFailed}
	if coded, ok := errors.AsType[*Error](err); ok {
		whole = *coded
	}
	whole.Message = err.Error()
	return &whole
}

// CodeOf is the code of the Error that err wraps, CodeFailed for any other
// error, and empty for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return CodeFailed
}
