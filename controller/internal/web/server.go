// Package web serves the page to browsers. It decides who gets in, and leaves the screens to package page.
//
// Only paths under /api/ carry data. A request there needs both of a browser's secrets, and reaches its handler with a
// client that is held to the browser's grant. All other paths are static and public.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/controller/internal/web/push"
)

// Options say what a Server serves.
type Options struct {
	Site
	// Client is the user's own. Each browser gets a restricted copy.
	Client *ops.Client
	// Page has the screens.
	Page http.Handler
	// ItemPath gives the path that an item's notification opens.
	ItemPath func(inbox.Item) string
	Log      *slog.Logger
	// PushTransport lets tests stand in for the push services.
	PushTransport http.RoundTripper
}

// Server is the one server of a state folder's page.
type Server struct {
	// URL is where browsers open the page, and Address is where it listens.
	URL, Address string

	options  Options
	origins  []string
	store    serve.Store
	browsers *serve.Browsers
	pushes   *push.Service
	listener *serve.Listener
	http     *http.Server
	api      *http.ServeMux
	failures failedLogins
	// clients holds an *ops.Client for each browser's id.
	clients sync.Map

	stop   context.CancelFunc
	tasks  sync.WaitGroup
	failed chan error
}

type connKey struct{}

// Open starts a server, which runs until Close.
func Open(options Options) (_ *Server, err error) {
	if options.Site, err = options.Check(); err != nil {
		return nil, err
	}
	s := &Server{options: options, store: serve.In(options.Client.Config.Paths.State), failed: make(chan error, 1)}
	if s.browsers, err = serve.OpenBrowsers(s.store, options.Log); err != nil {
		return nil, err
	}
	tlsConfig, err := s.listen()
	if err != nil {
		s.browsers.Close()
		return nil, err
	}
	s.start(tlsConfig)
	if err := s.browsers.Announce(s.URL); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) listen() (*tls.Config, error) {
	site := s.options.Site
	tlsConfig, certificate, err := site.tlsConfig(s.options.Client.Config.Paths.State, s.options.Log)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", site.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; name another address with --listen", err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	if s.origins = site.origins(port, certificate); len(s.origins) == 0 {
		listener.Close()
		return nil, usage("the certificate names no single host; say with --url which name browsers will open")
	}
	host, _, _ := net.SplitHostPort(site.Listen)
	s.URL, s.Address, s.listener = s.origins[0], net.JoinHostPort(host, strconv.Itoa(port)), &serve.Listener{Listener: listener}
	return tlsConfig, nil
}

func (s *Server) start(tlsConfig *tls.Config) {
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.api = stop, s.routes()
	s.pushes = push.Start(push.Options{
		Client: s.options.Client, Store: s.store, PageURL: s.URL, ItemPath: s.options.ItemPath, Log: s.options.Log, Transport: s.options.PushTransport,
	})
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serve),
		TLSConfig:         tlsConfig,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaders,
		// A public port sees failed handshakes all day.
		ErrorLog:    slog.NewLogLogger(s.options.Log.Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				s.releaseConn(conn)
			}
		},
	}
	s.tasks.Go(func() {
		var err error
		if tlsConfig != nil {
			err = s.http.ServeTLS(s.listener, "", "")
		} else {
			err = s.http.Serve(s.listener)
		}
		if !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	})
}

// releaseConn takes a connection out of those that a flood of new ones may displace.
func (s *Server) releaseConn(conn net.Conn) {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	s.listener.Release(conn)
}

// Wait returns nil when ctx ends, or the error that has stopped the server.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// Close cuts every connection. Sessions go on, and browsers stay logged in.
func (s *Server) Close() {
	s.stop()
	_ = s.http.Close()
	s.tasks.Wait()
	s.pushes.Close()
	s.browsers.Close()
}
