package manage

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/composer"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// listingRows bounds the folders that are shown under their field.
	listingRows = 4
	// promptRows bounds the rows of the prompt, beyond which it scrolls.
	promptRows = 8
)

// row is one question of the form: a field of one line, a text of several, or else one of some options.
type row struct {
	label string
	field *Field
	text  *composer.Composer
	// options start with the empty one, if the row has a name for that in blank.
	options []string
	blank   string
	chosen  string
	// pending says that the options are a guess until the host answers. They can be chosen, but are not shown.
	pending bool
}

func (r *row) value() string {
	switch {
	case r.field != nil:
		return r.field.Text()
	case r.text != nil:
		return strings.TrimSpace(r.text.Prompt(r.text.Draft()).Text)
	}
	return r.chosen
}

// form asks what session to start.
type form struct {
	actions *Actions
	FormOptions
	quick, host, folder, provider, model, effort, permissions, view, push, worktree, name, prompt row

	at *row
	// typed is the start of the option that is being looked for.
	typed string
	// folders are what the folder could become.
	folders []string
	// probed holds what hosts have said of providers, and nil while one is being asked.
	probed map[[2]string]*wire.Proof
	// asked holds the providers by host and folder, and providers those of the chosen ones.
	asked     map[[2]string]*hostProviders
	providers *hostProviders
	// clone is the folder of the clone that the view was opened in, if any, and usualFolder the host's default.
	clone, usualFolder string
	// branchSuffix ends the branch that is made from the prompt.
	branchSuffix string

	starting bool
	// attempt keeps the id of a start whose outcome is unknown, so that a repeat starts no second session.
	attempt ops.Attempt
}

// rows gives those that apply to what has been chosen.
func (f *form) rows() []*row {
	if f.Like != nil {
		return []*row{&f.prompt, &f.worktree, &f.folder, &f.model, &f.effort, &f.permissions, &f.name}
	}
	var rows []*row
	if len(f.quick.options) > 1 {
		rows = append(rows, &f.quick)
	}
	if len(f.host.options) > 1 {
		rows = append(rows, &f.host)
	}
	checkout := []*row{&f.worktree, &f.name}
	if f.clone != "" && f.host.chosen != hosts.Local {
		checkout = slices.Insert(checkout, 0, &f.push)
	}
	switch rows = append(rows, &f.folder); {
	case len(f.agent().Command) > 0:
		return append(rows, checkout...)
	case f.provider.chosen == wire.ProviderTerminal:
		return slices.Concat(rows, []*row{&f.provider}, checkout)
	}
	return slices.Concat(rows, []*row{&f.provider, &f.model, &f.effort, &f.permissions, &f.view}, checkout, []*row{&f.prompt})
}

func (f *form) input(msg tea.Msg) {
	press, _ := msg.(tea.KeyPressMsg)
	r, typed := f.at, f.typed
	f.typed, f.folders = "", nil
	switch name := press.String(); {
	case name == "esc":
		f.actions.form = nil
	case f.starting:
		f.actions.Notice = look.Faint.On("Still starting… Esc goes on without waiting")
	case r.text != nil && name != "tab" && name != "shift+tab" && (name != "up" || !r.text.OnFirstRow()) && (name != "down" || !r.text.OnLastRow()):
		f.editPrompt(msg)
	case name == "enter":
		f.start()
	case name == "tab" && r == &f.folder:
		f.complete()
	case name == "down", name == "tab":
		f.move(1)
	case name == "up", name == "shift+tab":
		f.move(-1)
	case r.field != nil:
		r.field.Input(msg)
	case name == "right", name == "space":
		f.choose(r, cycle(r.options, r.chosen, 1))
	case name == "left":
		f.choose(r, cycle(r.options, r.chosen, -1))
	case press.Text != "":
		f.typed = typed + strings.ToLower(press.Text)
		if at := slices.IndexFunc(r.options, func(o string) bool { return strings.HasPrefix(strings.ToLower(o), f.typed) }); at >= 0 {
			f.choose(r, r.options[at])
		}
	}
}

func (f *form) editPrompt(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.PasteMsg:
		if err := f.prompt.text.Paste(msg.Content); err != nil {
			f.actions.Warn(err.Error())
		}
	case tea.KeyPressMsg:
		if f.prompt.text.Press(msg) {
			f.start()
		}
	}
}

// cycle gives the neighbour of an element, in a ring.
func cycle[T comparable](ring []T, from T, by int) T {
	return ring[(max(slices.Index(ring, from), 0)+by+len(ring))%len(ring)]
}

func (f *form) move(by int) {
	if f.at == &f.folder {
		f.askProviders()
	}
	if f.at = cycle(f.rows(), f.at, by); f.at == &f.model || f.at == &f.effort {
		f.probe()
	}
}

// complete asks the host, whose answer counts only if nothing has been typed since.
func (f *form) complete() {
	a, host, typed := f.actions, f.host.chosen, f.folder.value()
	a.Loop.Start(func() loop.Outcome {
		paths, err := a.Client.CompletePath(a.Loop.Context(), api.Target{Host: host}, typed)
		paths = slices.DeleteFunc(paths, func(p string) bool { return !strings.HasSuffix(p, "/") })
		return func() {
			switch common, names := Common(paths); {
			case f.host.chosen != host || f.folder.value() != typed:
			case err != nil:
				a.Warn(err.Error())
			case len(paths) == 0:
				a.Warn("There is no folder " + typed + "* on " + host)
			default:
				if f.folders = names; len(common) >= len(typed) {
					f.folder.field.Set(common)
				}
			}
		}
	})
}

// Form draws the form for a new session, and gives its title.
func (a *Actions) Form(width, height int) (title string, frame look.Frame) {
	f, at := a.form, 0
	if f.Like != nil {
		f.worktree.field.placeholder = f.newBranch()
	}
	if f.folder.field.placeholder = f.usualFolder; f.pushing() {
		f.folder.field.placeholder = "where the host has this repository, or a new folder"
	}
	for _, r := range f.rows() {
		label := look.Pointer(r == f.at) + look.Pad(r.label, 12)
		if r == f.at {
			at = len(frame.Lines)
		}
		switch {
		case r.text != nil:
			r.text.Resize(width-look.Width(label), min(promptRows, height))
			lines, cursor := r.text.View(f.promptHint())
			if r == f.at {
				frame.Point(look.Width(label)+cursor.X, cursor.Y)
				at += cursor.Y
			}
			frame.Add(look.Hang(label, lines)...)
		case r.field == nil:
			frame.Add(label + r.drawOptions(width-look.Width(label)))
		case r == f.at:
			frame.Join(r.field.Frame(label, width))
		default:
			frame.Add(r.field.Frame(label, width).Lines...)
		}
		if r == &f.folder {
			frame.Add(look.Indent("    ", look.Listing(f.folders, width-4, listingRows))...)
		}
	}
	if note := f.note(); note != "" {
		frame.Add("")
		frame.Add(look.Wrap(note, width)...)
	}
	from, to := look.Window(len(frame.Lines), at, height)
	if frame.Lines = frame.Lines[from:to]; frame.Cursor != nil {
		frame.Cursor.Y -= from
	}
	if f.Like != nil {
		return "Another like " + label(*f.Like) + ", on a new branch", frame
	}
	return "New session on " + plain.Line(f.host.chosen), frame
}

// drawOptions sets the options side by side, from as far left as lets the chosen one be seen.
func (r *row) drawOptions(width int) string {
	word := func(option string) string {
		if option == "" {
			return r.blank
		}
		return plain.Line(option)
	}
	at := max(slices.Index(r.options, r.chosen), 0)
	line := look.Accent.On(look.Bold.On("[" + word(r.chosen) + "]"))
	if r.pending {
		return look.Clip(line+look.Faint.On(" …"), width)
	}
	for i := at - 1; i >= 0; i-- {
		if look.Width(line)+look.Width(word(r.options[i]))+5 > width {
			line = look.Faint.On("… ") + line
			break
		}
		line = look.Faint.On(word(r.options[i])) + " " + line
	}
	for i := at + 1; i < len(r.options) && look.Width(line) <= width; i++ {
		line += " " + look.Faint.On(word(r.options[i]))
	}
	return look.Clip(line, width)
}

func (f *form) keys() []string {
	own := look.Key("←→", "choose")
	if f.at == &f.folder {
		own = look.Key("Tab", "complete")
	} else if f.at.text != nil {
		own = look.Key("Ctrl-J", "new line")
	} else if f.at.field != nil {
		own = ""
	}
	return []string{look.Key("Enter", "start"), own, look.Key("↑↓", "field"), look.Key("Esc", "cancel")}
}
