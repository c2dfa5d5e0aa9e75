package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/diff"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxPreviewed bounds the file that is read to show a change before it is made.
const maxPreviewed = 4 << 20

type request struct {
	Subtype string

	// can_use_tool
	Tool        string `json:"tool_name"`
	Input       json.RawMessage
	Suggestions []grant `json:"permission_suggestions"`
	OnlyOnce    bool    `json:"suppress_always_allow_rule"`

	Reason      string `json:"decision_reason"`
	BlockedPath string `json:"blocked_path"`
	DefaultToNo bool   `json:"default_to_no"`
	ReasonType  string `json:"decision_reason_type"`
	Approvable  *bool  `json:"classifier_approvable"`
	AskRule     struct {
		Tool    string `json:"tool_name"`
		Content string `json:"rule_content"`
	} `json:"matched_ask_rule"`

	// hook_callback
	Callback string `json:"callback_id"`

	// elicitation
	Server       string     `json:"mcp_server_name"`
	Form         relay.Form `json:"requested_schema"`
	Message, URL string
}

// grant widens what Claude may do unasked.
type grant struct {
	Type        string   `json:"type"`
	Destination string   `json:"destination"`
	Behavior    string   `json:"behavior,omitempty"`
	Mode        string   `json:"mode,omitempty"`
	Directories []string `json:"directories,omitempty"`
	Rules       []struct {
		Tool    string `json:"toolName"`
		Content string `json:"ruleContent,omitempty"`
	} `json:"rules,omitempty"`
}

type decision struct {
	Behavior string                     `json:"behavior"`
	Message  string                     `json:"message,omitempty"`
	Input    map[string]json.RawMessage `json:"updatedInput,omitzero"`
	Grants   []grant                    `json:"updatedPermissions,omitempty"`
}

var allEdits = grant{Type: "setMode", Destination: "session", Mode: modeEdits}

func (a *adapter) ask(id string, r request) (known bool) {
	reply := func(result any) {
		a.Write(relay.Encode(controlResponse{"control_response", response{Subtype: "success", ID: id, Response: relay.Encode(result)}}))
	}
	switch r.Subtype {
	case "can_use_tool":
		asked, grants := a.permission(r)
		a.Ask(id, asked, func(answer wire.Answer) {
			d := decide(r, asked, grants, answer)
			// An approved plan returns to the earlier mode. In auto mode a model would then approve, with the session still shown in plan.
			if asked.Kind == wire.RequestPlan && d.Behavior == "allow" && d.Grants == nil && a.beforePlan == modeAuto {
				d.Grants = []grant{{Type: "setMode", Destination: "session", Mode: modeDefault}}
			}
			reply(d)
		})
	case "hook_callback":
		a.hookCalled(r.Callback, reply)
	case "elicitation":
		a.Ask(id, r.Form.Request(r.Server, r.Message, r.URL), func(answer wire.Answer) { reply(r.Form.Reply(answer)) })
	default:
		a.Write(relay.Encode(controlResponse{"control_response", response{Subtype: "error", ID: id, Error: "orca-ctl does not serve " + r.Subtype}}))
		return false
	}
	return true
}

// permission returns the request to show, and what an approval for the run would grant.
func (a *adapter) permission(r request) (wire.Request, []grant) {
	tool, in := describe(r.Tool, r.Input)
	asked := wire.Request{Kind: wire.RequestApproval, Tool: r.Tool, Summary: relay.Join(": ", r.Tool, tool.Summary)}
	switch r.Tool {
	case "AskUserQuestion":
		asked = wire.Request{Kind: wire.RequestQuestion, Summary: tool.Summary}
		for _, q := range in.Questions {
			asked.Questions = append(asked.Questions, wire.Question{Text: q.Question, Choices: q.Options, Multiple: q.MultiSelect})
		}
		return asked, nil
	case "ExitPlanMode":
		return relay.Plan(cmp.Or(in.Plan, a.proposed)), []grant{allEdits}
	case "Bash":
		asked.Summary, asked.Detail = "Run: "+tool.Summary, in.Command
		if in.Unboxed {
			asked.Summary = "Run outside the sandbox: " + tool.Summary
		}
	case "Edit", "Write":
		asked.Diff = a.preview(r.Tool, in)
	default:
		asked.Detail = relay.Arguments(r.Input)
	}
	a.explain(r, &asked)
	if r.OnlyOnce {
		return asked, nil
	}
	grants, covers := a.narrow(r.Suggestions)
	asked.Always = strings.Join(covers, ", ")
	return asked, grants
}

// colours matches the escapes that Claude's reasons may carry.
var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

// explain says why Claude asks.
func (a *adapter) explain(r request, asked *wire.Request) {
	asked.Reason = colours.ReplaceAllString(r.Reason, "")
	switch rule := r.AskRule; {
	case rule.Tool != "":
		asked.Reason = relay.Join("; ", asked.Reason, "Your settings ask for "+relay.Join(": ", rule.Tool, rule.Content))
	case r.ReasonType == "rule":
		asked.Reason = cmp.Or(asked.Reason, "A rule in your settings asks for this")
	}
	// A safety check that only a person may overrule, such as that of a dangerous rm, counts too.
	asked.DefaultToNo = r.DefaultToNo || r.Approvable != nil && !*r.Approvable
	asked.BlockedPath = r.BlockedPath
}

// narrow keeps Claude's suggestions to this run, and out of the user's
// settings. It changes the mode only where Claude suggests no rule.
func (a *adapter) narrow(suggestions []grant) (grants []grant, covers []string) {
	ruled, edits := false, false
	for _, g := range suggestions {
		g.Destination = "session"
		switch {
		case g.Type == "addRules" && g.Behavior == "allow":
			ruled, grants = true, append(grants, g)
			for _, rule := range g.Rules {
				covers = append(covers, relay.Join(": ", rule.Tool, rule.Content))
			}
		case g.Type == "addDirectories":
			grants = append(grants, g)
			for _, dir := range g.Directories {
				if dir != a.spec.Cwd {
					covers = append(covers, "access to "+dir)
				}
			}
		case g.Type == allEdits.Type && g.Mode == allEdits.Mode:
			edits = true
		}
	}
	if edits && !ruled {
		return append(grants, allEdits), append(covers, relay.AllEdits)
	}
	return grants, covers
}

// preview returns the diff that a call would make. Claude sends only the new
// text, so the file is read; failing that, the diff has no context.
func (a *adapter) preview(tool string, in toolInput) string {
	path, from := in.Path, in.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(a.spec.Cwd, path)
	}
	var content []byte
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() <= maxPreviewed {
		content, _ = os.ReadFile(path)
	} else if errors.Is(err, fs.ErrNotExist) {
		from = diff.Nowhere
	}
	before := string(content)
	switch {
	case tool == "Write":
		return diff.Unified(from, in.Path, before, in.Content)
	case in.Old == "" || !strings.Contains(before, in.Old):
		return diff.Unified(from, in.Path, in.Old, in.New)
	case in.All:
		return diff.Unified(from, in.Path, before, strings.ReplaceAll(before, in.Old, in.New))
	}
	return diff.Unified(from, in.Path, before, strings.Replace(before, in.Old, in.New, 1))
}

func decide(r request, asked wire.Request, grants []grant, answer wire.Answer) decision {
	// Older versions refuse an approval that does not repeat the input.
	d := decision{Behavior: "allow", Input: map[string]json.RawMessage{}}
	relay.Decode(r.Input, &d.Input)
	switch {
	case answer.State == wire.StateDenied:
		return decision{Behavior: "deny", Message: relay.Denial(answer.Reason)}
	case asked.Kind == wire.RequestQuestion:
		answers := map[string]string{}
		for i, labels := range answer.Answers[:min(len(answer.Answers), len(asked.Questions))] {
			answers[asked.Questions[i].Text] = strings.Join(labels, ", ")
		}
		if d.Input != nil {
			d.Input["answers"] = relay.Encode(answers)
		}
	case answer.Always:
		d.Grants = grants
	}
	return d
}
