package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/api"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/cli"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/control"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/oidc"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/ops/version"
	"github.com/countersign/countersign/internal/throttle"
	"github.com/countersign/countersign/internal/web"
)

// server is a process that also serves the API and the pages. open lists its stages in order.
type server struct {
	process
	listeners []net.Listener
	// url is where a client on this machine reaches it.
	url string
	// first is the first person, and token is theirs.
	first    *domain.Person
	token    string
	control  *control.Control
	provider *oidc.Provider
}

func serveCommand() *cobra.Command {
	s := &server{}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Start the server: the API, the pages, the worker and, unless one is named, Temporal",
		Long: "Start the server: the API, the pages, the worker and, unless one is named, Temporal. It needs no flag and no file.\n" +
			"At a terminal it prints a link that signs one browser in. Each flag is also a variable; see countersign help environment.\n\n" +
			"Ctrl-C or SIGTERM stops it once any send in flight is recorded, and a second one stops it at once. Open runs go on at the next start.",
		GroupID: cli.ServerGroup,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := s.configure(command); err != nil {
				return err
			}
			if err := s.open(command.Context()); err != nil {
				return err
			}
			s.greet(command.Context(), command.OutOrStdout())
			return s.closeWhenInterrupted(command)
		},
	}
	s.addServeFlags(command.Flags())
	return command
}

func (s *server) addServeFlags(flags *pflag.FlagSet) {
	s.addSharedFlags(flags)
	flags.StringVar(&s.listen, "listen", defaultListen, "address of the API and the pages; port 0 picks a free one")
	flags.StringVar(&s.publicURL, "public-url", "", "address at which browsers reach the server, which sets its links, the Host that it accepts and the site of passkeys (default: the one that it listens on)")
	flags.BoolVar(&s.noWorker, "no-worker", false, "leave the work to countersign worker processes; it needs --database-url and --temporal-address")
	flags.Var((*cli.Span)(&s.drainDelay), "drain-delay", "on shutdown, go on serving for this long with /readyz failing, so that a load balancer notices")
}

// startDemoServer takes only the models from the config, so that it can reach no mail but its local mailbox.
func startDemoServer(ctx context.Context, dir datadir.Dir, models cli.ModelChoice) (cli.LocalServer, error) {
	s := &server{process: process{options: options{dir: dir, listen: "127.0.0.1:0", configFile: models.ConfigFile, model: models.Name}}}
	settings, err := s.loadConfig()
	if err == nil {
		s.settings.Models, s.configIsHere = settings.Models, false
		err = s.open(ctx)
	}
	return cli.LocalServer{URL: s.url, Token: s.token, Stop: s.close}, err
}

func (s *server) checkFlags() error {
	if s.noWorker && !s.shares() {
		return errors.New("--no-worker: " + sharedSetupHint)
	}
	if s.drainDelay < 0 || s.drainDelay > maxDrainDelay {
		return fmt.Errorf("--drain-delay: must be from 0s to %v", maxDrainDelay)
	}
	return nil
}

func (s *server) open(ctx context.Context) error {
	if err := s.checkFlags(); err != nil {
		return err
	}
	return s.start(ctx, s.openTelemetry, s.openModels, s.openWebhooks, s.lockDir, s.openListener, s.openOIDC, s.openStore, s.openTemporal, s.openKeys,
		s.followModels, s.openTools, s.instrument, s.openMCPServers, s.applyPolicy, s.rememberConfig, s.recordWebhooks, s.inTurn(s.ensureOwnerToken), s.startWorker, s.serveHTTP, s.advertise)
}

func (s *server) openListener(ctx context.Context) (err error) {
	if s.listeners, err = listen(ctx, s.listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	for _, listener := range s.listeners {
		s.onClose(func() error { _ = listener.Close(); return nil }) // Serving may have closed it.
	}
	host, port, err := net.SplitHostPort(s.listeners[0].Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	s.url = "http://" + net.JoinHostPort(host, port)
	s.publicURL = strings.TrimSuffix(cmp.Or(s.publicURL, s.url), "/")
	return err
}

// rules returns the config's Assurance rules, checked against the tools.
func (s *server) rules(catalog *connector.Catalog) (domain.Rules, error) {
	rules, err := policy.NormalRules(s.settings.Assurance, catalog.Nameable(s.settings.Assurance))
	if err != nil {
		return rules, err
	}
	return rules, policy.CheckApprovals(rules, catalog.Offer(nil))
}

func (s *server) applyPolicy(ctx context.Context) error {
	rules, err := s.rules(s.broker.Catalog)
	if err != nil {
		return fmt.Errorf("%s: %w", s.configFile, err)
	}
	members, err := s.store.Members(ctx, s.owner.TenantID)
	if err != nil {
		return err
	}
	for _, rule := range rules.Approvals {
		// This is a warning and not an error, since people are added to a running server.
		if quorum := (domain.Quorum{rule.Approvers}); !quorum.MeetableByAnyone(members) {
			slog.WarnContext(ctx, "too few people are here to meet an approval rule of the config; its actions wait until you add them", "asks_for", quorum.String())
		}
	}
	if err := s.store.SetServerRules(ctx, s.owner.TenantID, rules); err != nil {
		return err
	}
	return s.broker.VoidOutdated(ctx)
}

func (s *server) ensureOwnerToken(ctx context.Context) (err error) {
	if s.first, err = s.store.Person(ctx, s.owner.TenantID, s.owner.PersonID); err != nil {
		return err
	}
	if s.token, err = keys.EnsureOwnerToken(ctx, s.dir, s.store); errors.Is(err, keys.ErrNoOwner) {
		return os.RemoveAll(s.dir.OwnerToken())
	}
	return err
}

// recordWebhooks lets every process know which notices to keep, and where their links lead.
func (s *server) recordWebhooks(ctx context.Context) error {
	return s.store.SetWebhooks(ctx, s.webhooks.Describe(s.publicURL))
}

func (s *server) openOIDC(context.Context) (err error) {
	s.provider, err = oidc.New(s.settings.OIDC, s.publicURL+web.CallbackPath)
	return err
}

const (
	// maxDrainDelay is the longest --drain-delay.
	maxDrainDelay = 5 * time.Minute
	// waitGrace lets a call that is about to be answered get its answer.
	waitGrace = time.Second
	// requestGrace is how long requests in flight get at a shutdown.
	requestGrace = 30 * time.Second
)

func (s *server) serveHTTP(ctx context.Context) error {
	s.control = &control.Control{Store: s.store, Signaler: s.signaler, Broker: s.broker, Mail: s.mail, Connections: s.connections, Keys: s.keys, Version: version.Current().Version,
		PublicURL: s.publicURL, Provider: s.provider, Throttle: throttle.New(s.settings.RateLimit.PerMinute()),
		Roster: &s.models, Limits: s.settings.Limits, Endpoints: s.webhooks, Web: s.browsers.Guard.Transport()}
	if !s.shares() {
		s.control.FolderFull = s.dir.Full
	}
	if s.temporalUI != nil {
		s.control.TemporalUI = s.publicURL + web.TemporalPath
	}
	pages, err := web.New(s.control, s.owner.TenantID, s.temporalUI)
	if err != nil {
		return err
	}
	mux, router := http.NewServeMux(), api.New(s.control)
	mux.Handle("/", pages)
	for _, path := range api.Paths {
		mux.Handle(path, router)
	}
	httpServer := &http.Server{Handler: s.telemetry.HTTP(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	for _, listener := range s.listeners {
		go func() { _ = httpServer.Serve(listener) }() // It returns when the listener is closed.
	}
	s.onClose(func() error { return s.drain(context.WithoutCancel(ctx), httpServer) })
	return nil
}

// drain fails /readyz so that a load balancer stops sending requests, lets open requests finish, and ends streams so that they resume elsewhere.
func (s *server) drain(ctx context.Context, httpServer *http.Server) error {
	s.control.Drain()
	time.Sleep(s.drainDelay)
	time.AfterFunc(waitGrace, s.control.EndWaits)
	ctx, stop := context.WithTimeout(ctx, requestGrace)
	defer stop()
	if err := httpServer.Shutdown(ctx); err != nil {
		return errors.Join(fmt.Errorf("requests were cut off after %v", requestGrace), httpServer.Close())
	}
	return nil
}

// advertise records the server's address in the data folder. It is the last stage, so that a shutdown begins by sending
// clients to another server.
func (s *server) advertise(context.Context) error {
	withdraw, err := s.dir.Advertise(s.url)
	s.onClose(withdraw)
	return err
}
