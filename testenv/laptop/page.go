package laptop

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// Page is a running `orca-ctl web`.
type Page struct {
	// URL is what browsers open, and Listen the address behind that.
	URL, Listen string
	laptop      *Laptop
	server      *exec.Cmd
	log         bytes.Buffer
}

// urlDocument is what `web` and `web link` print with --json.
type urlDocument struct {
	Result struct {
		URL    string `json:"url"`
		Listen string `json:"listen"`
	} `json:"result"`
}

// ServePage starts `orca-ctl web` with these further arguments, by default on a free port.
func (l *Laptop) ServePage(args ...string) (*Page, error) {
	p := &Page{laptop: l, server: l.Command(append([]string{"web", "--json", "--no-open", "--listen", "127.0.0.1:0"}, args...)...)}
	p.server.Stderr = &p.log
	output, err := p.server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.server.Start(); err != nil {
		return nil, err
	}
	line, _ := bufio.NewReader(output).ReadBytes('\n')
	var document urlDocument
	if json.Unmarshal(line, &document) != nil || document.Result.URL == "" {
		return nil, errors.Join(fmt.Errorf("orca-ctl web printed %q", line), p.Close())
	}
	p.URL, p.Listen = document.Result.URL, document.Result.Listen
	return p, nil
}

// Link runs `web link` with these arguments, and returns the URL that logs one browser in.
func (p *Page) Link(args ...string) (string, error) {
	outcome, err := p.laptop.JSON("", append([]string{"web", "link"}, args...)...)
	if err != nil {
		return "", err
	}
	if !outcome.OK {
		return "", &outcome.Error
	}
	var document urlDocument
	err = json.Unmarshal([]byte(outcome.Stdout), &document)
	return document.Result.URL, err
}

// Close ends the server.
func (p *Page) Close() error {
	_ = p.server.Process.Signal(os.Interrupt)
	// A Ctrl-C at the terminal reaches the server too, and then this second signal kills it.
	if err := p.server.Wait(); err != nil && p.server.ProcessState.Exited() {
		return fmt.Errorf("orca-ctl web: %w\n%s", err, &p.log)
	}
	return nil
}
