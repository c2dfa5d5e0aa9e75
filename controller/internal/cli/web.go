package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/controller/internal/web"
	"orca-ctl.invalid/orca-ctl/controller/internal/web/page"
	"orca-ctl.invalid/orca-ctl/wire"
)

type webResult struct {
	URL    string `json:"url,omitempty"`
	Listen string `json:"listen,omitempty"`
	// Service is the file of the service that was installed.
	Service string `json:"service,omitempty"`
}

func webCommand(a *app) *cobra.Command {
	var site web.Site
	var noOpen, install, uninstall bool
	command := a.command(&cobra.Command{
		Use: "web", Short: "Serve a page for all hosts, to a browser or a phone", Args: noSubcommand,
		Long: `Serve a page for all the hosts that this machine knows, and open it in your browser, logged in.
Any other browser needs a code from "orca-ctl web link". Beyond the loopback the page needs TLS:
your own certificate, --acme, or a proxy in front whose address you give with --url.`,
		Example: "  orca-ctl web\n  orca-ctl web --url https://box.tail1234.ts.net --install\n  orca-ctl web --url https://orca.example.org --acme --no-open",
	}, func(ctx context.Context, _ []string) error {
		switch {
		case uninstall:
			return uninstallService(ctx, a, serve.ForBrowsers)
		case install:
			return installPage(ctx, a, site)
		case !noOpen && site == web.Site{} && servedStore(a).Running(ctx, serve.ForBrowsers, 0):
			url, err := servedStore(a).PageURL()
			if err == nil {
				err = a.done(webResult{URL: url}, "The page is served already, at %s.", url)
			}
			return cmp.Or(err, openBrowser(ctx, a))
		}
		return servePage(ctx, a, site, !noOpen)
	})
	flags := command.Flags()
	flags.StringVar(&site.Listen, "listen", "", "listen on this `address` (default "+ops.DefaultPageAddress+", or with TLS the port of --url on every interface)")
	flags.StringVar(&site.URL, "url", "", "the `URL` at which browsers reach the page, such as a proxy's")
	flags.StringVar(&site.CertFile, "tls-cert", "", "serve HTTPS with the PEM certificate in this `file`, which may be renewed in place")
	flags.StringVar(&site.KeyFile, "tls-key", "", "the `file` with that certificate's key")
	flags.BoolVar(&site.ACME, "acme", false, "get a certificate for --url from Let's Encrypt, and accept its terms")
	flags.StringVar(&site.ACMEDirectory, "acme-directory", "", "use the ACME server at this `URL` instead")
	flags.BoolVar(&noOpen, "no-open", false, "do not open a browser")
	flags.BoolVar(&install, "install", false, "run as a user service from now on")
	flags.BoolVar(&uninstall, "uninstall", false, "end and remove that service")
	command.MarkFlagsMutuallyExclusive("install", "uninstall")
	command.AddCommand(webLinkCommand(a))
	return command
}

// servePage serves until it is interrupted, which is its ordinary end.
func servePage(ctx context.Context, a *app, site web.Site, open bool) error {
	server, err := web.Open(web.Options{Site: site, Client: a.client.Quiet(), Page: page.New(), ItemPath: page.ItemPath, Log: slog.New(slog.NewTextHandler(os.Stderr, nil))})
	if err != nil {
		return err
	}
	defer server.Close()
	if err := showPage(a, site, webResult{URL: server.URL, Listen: server.Address}); err != nil {
		return err
	}
	if open {
		if err := openBrowser(ctx, a); err != nil {
			a.warn(err.Error())
		}
	}
	return server.Wait(ctx)
}

func showPage(a *app, site web.Site, result webResult) error {
	if !site.HasTLS() && !serve.IsLoopback(result.Listen) {
		a.warn(result.Listen + " is plain HTTP; let only the proxy reach it, over a network that you trust")
	}
	return a.show(result, func() {
		if strings.HasSuffix(result.URL, "//"+result.Listen) {
			say("Serving the page at %s.", result.URL)
		} else {
			say("Serving the page at %s, on %s.", result.URL, result.Listen)
		}
		say("Let a browser or a phone in with `orca-ctl web link --scope control`.")
	})
}

// openBrowser logs the user's own browser in. If none opens, its code is withdrawn.
func openBrowser(ctx context.Context, a *app) error {
	link, err := a.client.LinkBrowser(ctx, ops.Offer{Scope: string(share.Control), TTL: web.LaunchTTL})
	if err != nil {
		return err
	}
	if err := web.Launch(ctx, a.client, link); err != nil {
		_, _ = a.client.Revoke(ctx, link.ID) // It soon expires anyway.
		return wire.Errorf(wire.CodeFailed, "no browser opened (%v); open a link from `orca-ctl web link --scope control` yourself", err)
	}
	return nil
}

func installPage(ctx context.Context, a *app, site web.Site) error {
	site, err := site.Check()
	if err != nil {
		return err
	}
	if strings.HasSuffix(site.Listen, ":0") {
		return wire.Errorf(wire.CodeUsage, "a service needs a fixed port, or its browsers lose it at the next start")
	}
	argv := []string{a.client.Program, "web", "--no-open", "--listen", site.Listen}
	if site.URL != "" {
		argv = append(argv, "--url", site.URL)
	}
	if site.CertFile != "" {
		certFile, certErr := filepath.Abs(site.CertFile)
		keyFile, keyErr := filepath.Abs(site.KeyFile)
		if err := cmp.Or(certErr, keyErr); err != nil {
			return err
		}
		argv = append(argv, "--tls-cert", certFile, "--tls-key", keyFile)
	}
	if site.ACME {
		argv = append(argv, "--acme", "--acme-directory="+site.ACMEDirectory)
	}
	service, err := serve.FindService(servedStore(a), serve.ForBrowsers, a.client.Origin.Env)
	if err != nil {
		return err
	}
	if err := startService(ctx, a, service, argv); err != nil {
		return err
	}
	url, err := servedStore(a).PageURL()
	if err != nil {
		return err
	}
	if !a.json {
		say("Installed %s. Its log: `%s`.", service.File, service.Logs)
	}
	return showPage(a, site, webResult{URL: url, Listen: site.Listen, Service: service.File})
}

func webLinkCommand(a *app) *cobra.Command {
	var offer ops.Offer
	command := a.command(&cobra.Command{
		Use: "link", Short: "Print a one-time link, and its QR code, that lets one browser in", Args: noArguments,
		Long: `Print a link to the page that logs one browser in. "orca-ctl pair ls" lists browsers, and
"orca-ctl pair revoke" shuts one out. The scopes:

  watch    see sessions, their history and their terminals
  answer   also approve, deny and answer questions
  control  also prompt, type, start, stop, review and land

A browser that can answer or control can run code as you, on every host.`,
		Example: "  orca-ctl web link --scope control\n  orca-ctl web link --session gpu1/fix-login --name colleague",
	}, func(ctx context.Context, _ []string) error {
		link, err := a.client.LinkBrowser(ctx, offer)
		if err != nil {
			return err
		}
		if !link.Serving {
			a.warn("nothing is serving yet, so the link works only once `orca-ctl web` runs at that address")
		}
		return a.show(link, func() { describeLink(a.console, link) })
	})
	addOfferFlags(a, command, &offer)
	return command
}

// describeLink prints the link with its QR code, or only the URL if the output is not a terminal.
func describeLink(out *console, link *ops.Link) {
	if !out.stdoutIsTerminal {
		say("%s", link.URL)
		return
	}
	printQR(link.URL)
	say("\nScan it, or open %s\nIn an installed app, paste the code: %s\n", link.URL, link.Code)
	say("It lets one browser %s, until %s.", permits(string(link.Scope), serve.Device{Sessions: link.Sessions}.SessionNames()), link.Expires.Local().Format(time.TimeOnly))
	if link.Scope == share.Watch {
		say("For a browser that may do more, add --scope answer or --scope control.")
	} else {
		say("Keep it private: whoever opens it can run code as you.")
	}
	if strings.HasPrefix(link.URL, "http:") {
		say("Only this machine reaches that address. For a phone, see `orca-ctl web --help`.")
	}
}
