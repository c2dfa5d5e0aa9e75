package composer

import (
	"fmt"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/attachment"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A paste past either of these is kept whole behind a token.
const (
	pasteLines = 10
	pasteBytes = 2000
)

// Token stands in a draft for text, or for an image.
type Token struct {
	Label string      `json:"label"`
	Text  string      `json:"text,omitempty"`
	Image *wire.Image `json:"image,omitempty"`
}

// Paste attaches the images that text names, or else inserts it. It also
// inserts the path of an image that cannot be attached, and says why.
func (c *Composer) Paste(text string) error {
	var images []wire.Image
	for _, path := range attachment.Dropped(text) {
		image, err := attachment.Load(path)
		if err != nil {
			c.Insert(text)
			return err
		}
		images = append(images, image)
	}
	for _, image := range images {
		c.Attach(image)
	}
	if images == nil {
		c.Insert(text)
	}
	return nil
}

// Insert adds text at the cursor. Text that is long, or that a text area
// would alter (tabs, control characters), goes behind a token.
func (c *Composer) Insert(text string) {
	text = strings.ToValidUTF8(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\uFFFD")
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	if lines > pasteLines || len(text) > pasteBytes || strings.ContainsAny(text, "\t\uFFFD") || plain.Text(text) != text {
		text = c.newToken(Token{Text: text}, "Pasted", plain.Count(lines, "line"))
	}
	if c.beforeCursor() == "" && c.area.Line() == 0 {
		text = c.escape(text)
	}
	c.area.InsertString(text)
	c.refresh()
}

// Attach adds an image at the cursor.
func (c *Composer) Attach(image wire.Image) {
	name := strings.ReplaceAll(plain.Brief(image.Name, 40), "\uFFFD", "?")
	c.area.InsertString(c.newToken(Token{Image: &image}, "Image", name) + " ")
	c.refresh()
}

func (c *Composer) newToken(t Token, kind, about string) string {
	for n := len(c.tokens) + 1; t.Label == "" || slices.ContainsFunc(c.tokens, func(o Token) bool { return o.Label == t.Label }); n++ {
		t.Label = fmt.Sprintf("[%s #%d: %s]", kind, n, about)
	}
	c.tokens = append(c.tokens, t)
	return t.Label
}

func (c *Composer) tokenAtCursor() string {
	before := c.beforeCursor()
	if at := slices.IndexFunc(c.tokens, func(t Token) bool { return strings.HasSuffix(before, t.Label) }); at >= 0 {
		return c.tokens[at].Label
	}
	return ""
}

// Prompt gives what a draft says. An image's token stays in the text, so that the text can refer to it.
func (c *Composer) Prompt(draft string) wire.Prompt {
	var pastes []string
	for _, t := range c.tokens {
		if t.Image == nil {
			pastes = append(pastes, t.Label, t.Text)
		}
	}
	prompt := wire.Prompt{Text: strings.NewReplacer(pastes...).Replace(strings.TrimRight(c.unescape(draft), " \n"))}
	for _, t := range c.tokens {
		if t.Image != nil && strings.Contains(prompt.Text, t.Label) {
			prompt.Images = append(prompt.Images, *t.Image)
		}
	}
	return prompt
}

// Tokens gives what another Composer needs to understand a draft.
func (c *Composer) Tokens(draft string) []Token {
	text := c.Prompt(draft).Text
	return slices.DeleteFunc(slices.Clone(c.tokens), func(t Token) bool {
		return !strings.Contains(draft, t.Label) && (t.Image == nil || !strings.Contains(text, t.Label))
	})
}

// SetTokens gives a new Composer the tokens of an earlier one.
func (c *Composer) SetTokens(tokens []Token) { c.tokens = slices.Clone(tokens) }
