package chat

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/composer"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/editor"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
)

// Draft is all that was written for a session and that its host may not have.
type Draft struct {
	Text   string           `json:"text,omitempty"`
	Tokens []composer.Token `json:"tokens,omitempty"`
	// Unconfirmed prompts keep their ids, so that sending one again delivers it once.
	Unconfirmed []UnconfirmedPrompt `json:"doubts,omitempty"`
}

// UnconfirmedPrompt is a prompt that may or may not have reached the host.
type UnconfirmedPrompt struct {
	ID    string `json:"id"`
	Text  string `json:"text"`
	Steer bool   `json:"steer,omitempty"`
}

// Same reports whether two drafts of one session say the same.
func (d Draft) Same(other Draft) bool {
	return d.Text == other.Text && slices.Equal(d.Unconfirmed, other.Unconfirmed)
}

// Words gives the draft's text with its pastes in place.
func (d Draft) Words() string {
	c := composer.New()
	c.SetTokens(d.Tokens)
	return c.Prompt(d.all()).Text
}

func (d Draft) all() string {
	text := d.Text
	for _, prompt := range d.Unconfirmed {
		if prompt.Text != d.Text {
			text += "\n" + prompt.Text
		}
	}
	return text
}

func (m *model) draft() Draft {
	d := Draft{Text: m.composer.Draft()}
	for _, p := range m.unconfirmed {
		if p.draft == d.Text {
			d.Unconfirmed = append(d.Unconfirmed, UnconfirmedPrompt{p.ID, p.draft, p.prompt.Steer})
		}
	}
	for _, p := range m.outbox {
		if !p.admitted {
			d.Unconfirmed = append(d.Unconfirmed, UnconfirmedPrompt{p.ID, p.draft, p.prompt.Steer})
		}
	}
	d.Tokens = m.composer.Tokens(d.all())
	return d
}

// restore sends nothing: an unconfirmed prompt waits in the composer, or in its history.
func (m *model) restore(d Draft) {
	m.composer.SetTokens(d.Tokens)
	m.composer.SetDraft(d.Text)
	for _, prompt := range d.Unconfirmed {
		p := &outgoing{Attempt: ops.Attempt{ID: prompt.ID, Unknown: true}, draft: prompt.Text, prompt: m.composer.Prompt(prompt.Text)}
		p.prompt.Steer = prompt.Steer
		m.unconfirmed = append(m.unconfirmed, p)
		if m.composer.Remember(prompt.Text); m.composer.Empty() {
			m.composer.SetDraft(prompt.Text)
		}
		m.warn("A prompt may or may not have arrived. Sending it again unchanged is safe; Up finds it.")
	}
}

// edit hands the draft to the user's editor. If that fails, the draft stays as it was.
func (m *model) edit() {
	before := m.composer.Prompt(m.composer.Draft()).Text
	var after string
	m.outside(func() (err error) {
		after, err = editor.Edit(before, "orca-prompt-*.md")
		return err
	}, func(err error) {
		if m.markTyping(); err != nil || after == before {
			m.report(err)
			return
		}
		_, wasCommand := m.composer.Command()
		if m.composer.Take(); wasCommand && strings.HasPrefix(after, "!") {
			m.composer.SetDraft("!")
			after = after[1:]
		}
		m.composer.Insert(after)
	})
}

// mentioning reports whether the cursor ends an @file.
func (m *model) mentioning() bool { return strings.HasPrefix(m.composer.Word(), "@") }

// completePath asks the host, whose answer counts only if nothing has been typed since.
func (m *model) completePath() {
	if m.refuseOffline() {
		return
	}
	ctx, c, target := m.ctx, m.client, api.Of(m.session)
	draft, word := m.composer.Draft(), m.composer.Word()
	m.loop.Start(func() loop.Outcome {
		paths, err := c.CompletePath(ctx, target, word[1:])
		return func() {
			if m.composer.Draft() != draft || m.composer.Word() != word {
				return
			}
			switch common, names := manage.Common(paths); {
			case err != nil:
				m.report(err)
			case len(paths) == 0:
				m.warn("Nothing on the host starts with " + word[1:])
			case len(paths) == 1 && !strings.HasSuffix(common, "/"):
				m.composer.SetWord("@" + common + " ")
			default:
				if m.paths = names; len(common) >= len(word[1:]) {
					m.composer.SetWord("@" + common)
				}
			}
		}
	})
}
