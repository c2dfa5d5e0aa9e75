//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
)

const directiveHelp = `  run: touch x       a shell command, which needs approval if it writes
  tool: NAME JSON    any of the provider's tools
  slow: 200          that many numbered lines, ten a second
  markdown           a reply with most of Markdown
  think              thinking, then a reply
  fail: 500          that HTTP status
  limit: 60          a usage limit that resets in that many seconds
`

const maxLines = 100_000

const markdown = "# Heading\n\nSome **bold**, *italic* and `code`, a [link](https://example.com), and accents: déjà vu, 日本語. " +
	"This sentence makes the paragraph long enough to wrap in most terminals.\n\n" +
	"- first\n- second\n  1. nested\n  2. again\n\n> A quotation.\n\n" +
	"```go\nfunc main() {\n\tfmt.Println(\"hello\")\n}\n```\n\n" +
	"| Host | Verdict |\n|---|---|\n| gpu1 | live |\n| gpu2 | exited |\n\nThe end.\n"

// direct plays the prompt's directives in order.
func direct(prompt string) (steps []modelapi.Step) {
	for line := range strings.Lines(prompt) {
		verb, arg, _ := strings.Cut(line, ":")
		arg = strings.TrimSpace(arg)
		n, _ := strconv.Atoi(arg)
		switch strings.ToLower(strings.TrimSpace(verb)) {
		case "run":
			steps = append(steps, modelapi.Text("I will run that."), modelapi.Shell(arg))
		case "tool":
			name, args, _ := strings.Cut(arg, " ")
			if !json.Valid([]byte(args)) {
				return misuse(line)
			}
			steps = append(steps, modelapi.Tool(name, args))
		case "slow":
			if n < 1 || n > maxLines {
				return misuse(line)
			}
			for i := range n {
				steps = append(steps, modelapi.Text(fmt.Sprintf("- line %d of %d\n", i+1, n)), modelapi.Pause(100*time.Millisecond))
			}
		case "markdown":
			steps = append(steps, wordByWord(modelapi.Text, markdown)...)
		case "think":
			steps = append(steps, wordByWord(modelapi.Think, strings.Repeat("Let me weigh this with some care. ", 8))...)
			steps = append(steps, modelapi.Text("I have thought about it.\n"))
		case "limit":
			if n < 1 {
				return misuse(line)
			}
			return []modelapi.Step{modelapi.UsageLimit(time.Now().Add(time.Duration(n) * time.Second))}
		case "fail":
			if n < 400 || n > 599 {
				return misuse(line)
			}
			return []modelapi.Step{modelapi.Fail(n)}
		}
	}
	if steps == nil {
		return []modelapi.Step{modelapi.Text(modelapi.Echo(prompt))}
	}
	return steps
}

func wordByWord(say func(...string) modelapi.Step, text string) (steps []modelapi.Step) {
	for word := range strings.SplitAfterSeq(text, " ") {
		steps = append(steps, say(word), modelapi.Pause(20*time.Millisecond))
	}
	return steps
}

func misuse(line string) []modelapi.Step {
	return []modelapi.Step{modelapi.Text(fmt.Sprintf("I cannot follow %q. Try:\n\n```\n%s```\n", strings.TrimSpace(line), directiveHelp))}
}
