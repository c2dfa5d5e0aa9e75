package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func answerCommand(a *app) *cobra.Command {
	answer := wire.Answer{State: wire.StateAnswered}
	command := onSession(a, &cobra.Command{
		Use: "answer SESSION [TEXT...]", Short: "Answer a provider's questions", Args: cobra.MinimumNArgs(1),
		Long: `Answer a provider's questions, one argument for each: a choice's label or number, several joined by commas, or free text.
Without TEXT it asks each question, and does not show a secret answer. In a script it then reads one line for each from standard input.`,
		Example: "  orca-ctl answer fix-login Postgres\n  orca-ctl answer fix-login 'lint,test' 'keep the old name'\n  orca-ctl answer fix-login",
	}, "Answered in %s.", func(ctx context.Context, on ops.Command, texts []string) (_ *ops.Result, err error) {
		switch {
		case len(texts) > 0:
		case a.stdinIsTerminal:
			var asked *ops.Questions
			if asked, err = a.client.Questions(ctx, on.Session, answer.Request); err == nil {
				on.Session, answer.Request = asked.Session, asked.Request
				texts, err = askQuestions(ctx, a.console, asked.Questions)
			}
		default:
			texts, err = pipedAnswers()
		}
		if err != nil {
			return nil, err
		}
		for _, text := range texts {
			answer.Answers = append(answer.Answers, []string{text})
		}
		return a.client.Answer(ctx, on, answer)
	})
	command.Flags().StringVar(&answer.Request, "request", "", "the `request`, if several wait")
	return command
}

func askQuestions(ctx context.Context, out *console, questions []wire.Question) (texts []string, err error) {
	for _, question := range questions {
		lines := []string{question.Text}
		for i, choice := range question.Choices {
			lines = append(lines, fmt.Sprintf("  %d. %s", i+1, plain.Line(strings.TrimSuffix(choice.Label+": "+choice.Description, ": "))))
		}
		prompt := "Answer:"
		if question.Secret {
			prompt = "Answer (not shown):"
		}
		text, err := out.ask(ctx, hosts.Question{Text: strings.Join(append(lines, prompt), "\n"), Secret: question.Secret})
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func pipedAnswers() (texts []string, err error) {
	// Read up to twice the limit. Input that is cut there is still over the limit without its line endings, so the host
	// refuses it.
	piped, err := io.ReadAll(io.LimitReader(os.Stdin, 2*wire.MaxPrompt))
	for line := range strings.Lines(string(piped)) {
		texts = append(texts, strings.TrimRight(line, "\r\n"))
	}
	if err == nil && len(texts) == 0 {
		err = wire.Errorf(wire.CodeUsage, "give one answer for each question, as arguments or as lines on standard input")
	}
	return texts, err
}
