package layout

import (
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// limitRows gives, for the start of each row of docs/limits.md, its constants as FILE:NAME.
var limitRows = map[string]string{
	"A prompt;":                  "wire/limits.go:MaxPrompt wire/limits.go:MaxKeys wire/limits.go:maxAnswer",
	"An image;":                  "wire/limits.go:MaxImage wire/limits.go:MaxImages wire/limits.go:maxImageCount",
	"Files of a conversation":    "agent/internal/move/move.go:maxFiles",
	"Prompts waiting":            "wire/limits.go:MaxQueue",
	"Sessions on a host":         "agent/internal/registry/claim.go:maxSessions",
	"A name;":                    "wire/limits.go:MaxName wire/limits.go:MaxTitle wire/limits.go:MaxID wire/limits.go:maxOption",
	"A ticket;":                  "agent/internal/ticket/folder.go:maxSize agent/internal/gateway/worktrees.go:maxRepoFile",
	"The message of a landing":   "wire/land.go:MaxMessage",
	"A race's entries":           "wire/race.go:MaxRaceEntries wire/race.go:MaxRaceName wire/race.go:MaxCheck agent/internal/racecheck/racecheck.go:maxOutput",
	"An inventory":               "hosts/internal/inventory/inventory.go:maxFile hosts/internal/inventory/inventory.go:maxHosts",
	"[Rewinds]":                  "agent/internal/holder/timeline.go:maxJumps",
	"The text of an [MCP]":       "controller/internal/mcp/server.go:pageBytes controller/internal/mcp/server.go:pageItems controller/internal/mcp/wait.go:maxWaited controller/internal/mcp/changes.go:maxIDBytes",
	"A patch":                    "wire/limits.go:MaxPatch",
	"Uncommitted files":          "agent/internal/carry/carry.go:maxPaths",
	"A session's [checkpoints]":  "agent/internal/checkpoint/store.go:maxStore agent/internal/checkpoint/store.go:maxFile",
	"Untracked files in":         "agent/internal/checkpoint/store.go:maxNewFiles agent/internal/checkpoint/store.go:maxFolderFiles",
	"A plain folder with":        "agent/internal/checkpoint/store.go:maxFolderFiles agent/internal/checkpoint/store.go:maxFolderBytes",
	"Comments of":                "wire/review.go:MaxComments wire/review.go:MaxComment",
	"Lines that a comment":       "wire/review.go:MaxQuoteLines wire/review.go:MaxQuoteLine",
	"A frame;":                   "wire/limits.go:MaxFrame wire/limits.go:maxItems wire/limits.go:maxHello",
	"Calls and views":            "internal/link/guard.go:maxStreams",
	"A paired device's":          "controller/internal/share/share.go:MaxStreams controller/internal/share/share.go:MaxGuestFrame",
	"Connections to":             "controller/internal/serve/limits.go:maxWaiting controller/internal/serve/limits.go:loginBytes",
	"Connections of":             "controller/internal/serve/limits.go:maxLinks controller/internal/serve/limits.go:maxRequests",
	"A browser's request":        "controller/internal/web/limits.go:maxBody controller/internal/web/limits.go:maxGuestBody controller/internal/web/limits.go:maxLoginBody",
	"Files on a screen":          "controller/internal/web/page/review.go:reviewFiles controller/internal/web/page/review.go:reviewLines controller/internal/web/page/review_lines.go:reviewLineBytes",
	"Wrong codes":                "controller/internal/web/limits.go:maxFailedLogins",
	"A provider's line":          "agent/internal/lines/lines.go:Max",
	"A tool's output":            "agent/internal/holder/fit.go:maxField agent/internal/holder/fit.go:maxLabel agent/internal/holder/fit.go:maxEvent",
	"To-dos":                     "agent/internal/holder/fit.go:maxItems",
	"A journal's events":         "wire/limits.go:DefaultJournal",
	"A terminal's output":        "agent/internal/terminal/limits.go:defaultHistory",
	"What start-up files":        "hosts/internal/attempt/limits.go:MaxStartupOutput",
	"Sessions that a controller": "controller/internal/daemon/sanitize.go:maxPublished controller/internal/daemon/sanitize.go:maxPublishedSize",
	"A text in a session's":      "controller/internal/daemon/sanitize.go:maxText",
	"Sessions remembered":        "controller/internal/daemon/sanitize.go:maxOrphansSize",
	"Heartbeats":                 "internal/link/guard.go:maxPings",
	"A Markdown":                 "controller/internal/ui/markdown/limits.go:maxBlockBytes controller/internal/ui/markdown/limits.go:maxBlockLines controller/internal/ui/markdown/limits.go:maxDepth controller/internal/ui/markdown/limits.go:maxIndent",
	"Marks":                      "controller/internal/ui/markdown/limits.go:maxMarks controller/internal/ui/markdown/limits.go:maxColumns controller/internal/ui/markdown/limits.go:maxLinkGrowth",
	"Highlighted code":           "controller/internal/ui/highlight/highlight.go:maxLineBytes controller/internal/ui/highlight/highlight.go:maxBytes controller/internal/ui/chat/chat.go:highlightBytes",
	"Tool calls that":            "controller/internal/ui/transcript/marks.go:maxCalls controller/internal/ui/transcript/tool.go:expandedLines",
	"The output of a `!`":        "controller/internal/ui/chat/shell.go:shellBytes controller/internal/ui/chat/shell.go:shellLines",
	"The text of a `search`":     "wire/search.go:maxSearch internal/match/scanner.go:maxLine",
	"Events that the panel":      "controller/internal/ui/chat/source.go:maxHeld",
	"The page's":                 "controller/internal/web/page/search.go:maxMatches controller/internal/web/page/reports.go:maxRecaps controller/internal/web/page/terminal.go:earlierLines",
	"Notifications":              "controller/internal/inbox/notify.go:maxRemembered controller/internal/inbox/notify.go:maxWaiting",
}

// valueOf evaluates a constant that is declared by itself, from numbers and those of package wire.
func valueOf(t *testing.T, place string) int64 {
	t.Helper()
	file, name, _ := strings.Cut(place, ":")
	declared := regexp.MustCompile(`(?m)^(?:const |\t)` + name + `(?: +int64)? += (.+)$`).FindStringSubmatch(read(t, file))
	if declared == nil {
		t.Fatalf("%s is not declared", place)
	}
	expression := regexp.MustCompile(`wire\.\w+`).ReplaceAllStringFunc(declared[1], func(other string) string {
		return strconv.FormatInt(valueOf(t, "wire/limits.go:"+strings.TrimPrefix(other, "wire.")), 10)
	})
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, expression)
	if err != nil {
		t.Fatalf("%s: %v", place, err)
	}
	value, _ := constant.Int64Val(result.Value)
	return value
}

func TestTableOfLimitsMatchesTheConstants(t *testing.T) {
	table, _, _ := strings.Cut(read(t, "docs/limits.md"), "\n## ")
	rows := regexp.MustCompile(`(?m)^\| (.+?) \| (\d.*?) \|`).FindAllStringSubmatch(table, -1)
	if len(rows) != len(limitRows) {
		t.Errorf("the table has %d rows, and this test knows %d", len(rows), len(limitRows))
	}
	listed := map[string]bool{}
	for _, row := range rows {
		var places []string
		for start, constants := range limitRows {
			if strings.HasPrefix(row[1], start) {
				places = strings.Fields(constants)
			}
		}
		figures := strings.Split(row[2], "; ")
		if len(figures) != len(places) {
			t.Fatalf("%q has %d figures for %d constants", row[1], len(figures), len(places))
		}
		for i, place := range places {
			number, unit, _ := strings.Cut(strings.ReplaceAll(figures[i], ",", ""), " ")
			stated, _ := strconv.ParseInt(number, 10, 64)
			if listed[place] = true; stated<<map[string]int{"KiB": 10, "MiB": 20, "GiB": 30}[unit] != valueOf(t, place) {
				t.Errorf("%q says %s, and %s is %d", row[1], figures[i], place, valueOf(t, place))
			}
		}
	}
	for _, declared := range regexp.MustCompile(`(?m)^\t([Mm]ax\w+) `).FindAllStringSubmatch(read(t, "wire/limits.go"), -1) {
		if !listed["wire/limits.go:"+declared[1]] {
			t.Errorf("the table lacks wire's %s", declared[1])
		}
	}
}
