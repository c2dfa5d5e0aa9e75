//go:build unix

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

// page is the page for the test host, served by an orca-ctl with a throwaway home.
type page struct {
	*laptop.Page
	user *laptop.Laptop
	home string
}

// serve builds orca-ctl from the checkout, unless program names one. Call close even if it fails.
func (p *page) serve(h *sshhost.Host, program string) (err error) {
	if p.home, err = os.MkdirTemp("", "orca-playground-"); err != nil {
		return err
	}
	if program == "" {
		fmt.Println("Building orca-ctl for the page…")
		program = filepath.Join(p.home, "orca-ctl")
		err = laptop.Build(program, "playground")
	} else {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return err
	}
	if p.user, err = laptop.New(p.home, program, h.Stanza()); err != nil {
		return err
	}
	if _, err := p.user.Must("host", "add", h.Name); err != nil {
		return err
	}
	p.Page, err = p.user.ServePage()
	return err
}

// printLink prints a new link with this scope, or with control.
func (p *page) printLink(scope string) error {
	if p.Page == nil {
		return errors.New("the page is not served")
	}
	link, err := p.Link("--scope", cmp.Or(scope, "control"), "--expires", "1h")
	if err == nil {
		fmt.Printf("The page, for one browser: %s\n", link)
	}
	return err
}

func (p *page) close() (err error) {
	if p.Page != nil {
		err = p.Close()
	}
	if p.user != nil {
		_, failed := p.user.Must("shutdown")
		err = errors.Join(err, failed)
	}
	return errors.Join(err, os.RemoveAll(p.home))
}
