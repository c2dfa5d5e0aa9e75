package modelapi

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// UsedPercent is how much of the five-hour allowance a subscriber's replies
// report as used, until a UsageLimit reports all of it.
const UsedPercent = 25

const usageWindow = 5 * time.Hour

// fromSubscriber reports whether a request was made with a subscription's login and not with an API key.
func fromSubscriber(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Anthropic-Beta"), "oauth") || r.Header.Get("Chatgpt-Account-Id") != ""
}

// setMeters adds the headers from which a provider learns a subscription's usage.
func setMeters(h http.Header, provider string, usedPercent int, reset time.Time) {
	set := func(name string, value any) { h.Set(name, fmt.Sprint(value)) }
	if provider == "codex" {
		set("x-codex-primary-used-percent", usedPercent)
		set("x-codex-primary-window-minutes", usageWindow.Minutes())
		set("x-codex-primary-reset-at", reset.Unix())
		return
	}
	status := "allowed"
	if usedPercent >= 100 {
		status = "rejected"
	}
	const prefix = "anthropic-ratelimit-unified-"
	set(prefix+"status", status)
	set(prefix+"reset", reset.Unix())
	set(prefix+"representative-claim", "five_hour")
	set(prefix+"5h-status", status)
	set(prefix+"5h-utilization", float64(usedPercent)/100)
	set(prefix+"5h-reset", reset.Unix())
}

// listAccounts answers the account service's list of the caller's ChatGPT workspaces.
func listAccounts(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	// Codex insists on an HTTPS origin, which it uses only for its built-in model provider.
	fmt.Fprintf(w, `{"accounts":[{"id":%q,"workspace_backend_origin":%q,"account_routing_override":"NO_CONSTRAINT"}]}`,
		r.Header.Get("Chatgpt-Account-Id"), "https://"+r.Host)
}

// refreshToken answers Codex's refresh after a 401. With no new token in the answer, it keeps its own.
func refreshToken(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, "{}")
}

func writeUsageLimit(w http.ResponseWriter, provider string, reset time.Time) {
	setMeters(w.Header(), provider, 100, reset)
	detail := errorDetail{Type: "rate_limit_error", Message: "scripted usage limit"}
	if provider == "codex" {
		detail.Type, detail.ResetsAt = "usage_limit_reached", reset.Unix()
	}
	writeErrorDetail(w, http.StatusTooManyRequests, detail)
}
