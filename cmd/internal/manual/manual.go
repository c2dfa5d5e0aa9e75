// Package manual turns a program's help into man pages. It asks the program
// itself, so the pages follow its commands and it links nothing for them.
package manual

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Help gives what `PROGRAM COMMAND... --help` prints, in cobra's layout.
type Help func(command ...string) (string, error)

// Manual is the pages of one version of a program.
type Manual struct {
	Program, Summary, Version string
	Date                      time.Time
	Help                      Help
}

// entry is a flag or a command, with the words beside it.
type entry struct{ name, text string }

// Pages returns a page for the program and for each command, by file name.
func (m Manual) Pages() (map[string]string, error) {
	pages := map[string]string{}
	return pages, m.add(pages, nil, m.Summary)
}

func (m Manual) add(pages map[string]string, command []string, summary string) error {
	help, err := m.Help(command...)
	if err != nil {
		return err
	}
	description, rest, found := strings.Cut(help, "\nUsage:\n")
	if !found {
		return fmt.Errorf("the help of %q has no usage", command)
	}
	sections := strings.Split("Usage:\n"+rest, "\n\n")
	var body strings.Builder
	var children []entry
	for _, section := range sections {
		title, lines, titled := strings.Cut(section, ":\n")
		if !titled || strings.HasPrefix(title, " ") {
			// An example goes on after an empty line. All else without a title is the hint to use --help.
			if strings.HasPrefix(section, " ") {
				body.WriteString(".PP\n" + verbatim(section))
			}
			continue
		}
		switch title {
		case "Usage":
			body.WriteString(".SH SYNOPSIS\n" + verbatim(lines) + ".SH DESCRIPTION\n" + prose(description))
		case "Aliases", "Examples":
			body.WriteString(heading(title) + verbatim(lines))
		case "Flags", "Global Flags":
			body.WriteString(heading(strings.Replace(title, "Flags", "Options", 1)) + list(entries(lines)))
		default:
			commands := slices.DeleteFunc(entries(lines), func(e entry) bool { return e.name == "help" })
			children = append(children, commands...)
			body.WriteString(heading(title) + list(commands))
		}
	}
	var related []string
	if len(command) > 0 {
		related = append(related, m.name(command[:len(command)-1]))
	}
	for _, child := range children {
		path := append(slices.Clone(command), child.name)
		related = append(related, m.name(path))
		if err := m.add(pages, path, child.text); err != nil {
			return err
		}
	}
	name := m.name(command)
	pages[name+".1"] = fmt.Sprintf(".TH \"%s\" 1 %s \"%s %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n%s.SH SEE ALSO\n.BR %s (1)\n",
		escape(strings.ToUpper(name)), m.Date.Format(time.DateOnly), m.Program, m.Version,
		escape(name), escape(summary), &body, strings.Join(related, " (1),\n.BR "))
	return nil
}

func (m Manual) name(command []string) string {
	return strings.Join(append([]string{m.Program}, command...), "-")
}

// entries reads two columns. A line that is indented further than any name continues the last text.
func entries(lines string) (all []entry) {
	const pastNames = "       "
	for line := range strings.Lines(lines) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if strings.HasPrefix(line, pastNames) && len(all) > 0 {
			all[len(all)-1].text += " " + strings.TrimSpace(line)
			continue
		}
		if !strings.HasPrefix(name, "-") { // The longest command has only one space behind it.
			name, text, _ = strings.Cut(strings.TrimSpace(line), " ")
		}
		all = append(all, entry{name, strings.TrimSpace(text)})
	}
	return all
}

func heading(title string) string { return ".SH " + escape(strings.ToUpper(title)) + "\n" }

func list(all []entry) string {
	var text strings.Builder
	for _, e := range all {
		fmt.Fprintf(&text, ".TP\n\\fB%s\\fR\n%s\n", escape(e.name), escape(e.text))
	}
	return text.String()
}

// prose fills paragraphs, but for those with indented lines.
func prose(text string) string {
	var out []string
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if strings.Contains("\n"+paragraph, "\n ") || strings.Contains(paragraph, "\t") {
			out = append(out, ".nf\n"+escape(paragraph)+"\n.fi\n")
		} else {
			out = append(out, escape(paragraph)+"\n")
		}
	}
	return strings.Join(out, ".PP\n")
}

func verbatim(lines string) string {
	lines = strings.ReplaceAll("\n"+strings.TrimRight(lines, "\n"), "\n  ", "\n")
	return ".nf\n" + escape(lines[1:]) + "\n.fi\n"
}

// escape keeps text from being read as requests, or prettified into what a shell would not take.
func escape(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "^", `\(ha`).Replace(text)
	var out strings.Builder
	for _, r := range strings.ReplaceAll("\n"+text, "\n.", "\n\\&.")[1:] {
		if r > '~' {
			fmt.Fprintf(&out, `\[u%04X]`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
