package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	temporallog "go.temporal.io/sdk/log"

	"github.com/countersign/countersign/internal/cli"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/mail"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/ops/doctor"
	"github.com/countersign/countersign/internal/ops/telemetry"
	"github.com/countersign/countersign/internal/roster"
	"github.com/countersign/countersign/internal/store"
)

func doctorCommand() *cobra.Command {
	s, asJSON := &server{}, false
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check an installation, running or not, and change nothing",
		Long: "Check an installation, running or not, and change nothing. Give it the flags and variables that serve has.\n" +
			"It asks each model for one tool call, which costs a few hundred tokens, and starts each MCP server that is a program.\n\n" +
			"It checks the config, the data folder, the disk, the database, the server, Temporal, the models, the sandbox, the browser,\n" +
			"each person's mail account, the MCP servers and the runs. Each finding says what to do, and it exits 1 if any check fails.",
		GroupID: cli.ServerGroup,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if s.dir, err = cli.DataDir(command); err != nil {
				return err
			}
			slog.SetDefault(slog.New(slog.DiscardHandler)) // The report says all that would be logged.
			report := doctor.Examine(command.Context(), s.installation(command.Context()))
			if asJSON {
				err = json.NewEncoder(command.OutOrStdout()).Encode(report)
			} else {
				_, err = fmt.Fprint(command.OutOrStdout(), report)
			}
			if err == nil && !report.OK {
				err = errors.New("a check failed")
			}
			return err
		},
	}
	s.addServeFlags(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return command
}

// installation runs those stages of serve that change nothing. It collects every fault, where serve would stop at the first.
func (s *server) installation(ctx context.Context) doctor.Installation {
	site := doctor.Installation{Dir: s.dir, DatabaseURL: s.databaseURL, Listen: s.listen, Now: time.Now, Room: s.dir.Room}
	passes := func(err error) bool {
		if err != nil {
			site.ConfigFaults = append(site.ConfigFaults, err)
		}
		return err == nil
	}
	settings, err := s.loadConfig()
	if passes(err) {
		s.settings = settings
		if providers, err := s.providers(); passes(err) {
			site.Providers, site.Hosted = providers, s.hosted
		}
	}
	var models model.Models
	for _, entry := range s.settings.Models {
		if opened, err := openModel(entry); passes(err) {
			models, site.Models = append(models, opened), append(site.Models, doctor.Model{Entry: entry, Model: opened})
		}
	}
	roster.Learn(ctx, models)
	for _, err := range []error{s.checkFlags(), s.openWebhooks(ctx), s.openOIDC(ctx), s.settings.Limits.CheckPrices(models.Specs()), telemetry.CheckVariables()} {
		passes(err)
	}
	if options, err := temporalOptions(); s.temporalAddress != "" && passes(err) {
		options.HostPort, options.Logger = s.temporalAddress, temporallog.NewStructuredLogger(slog.Default())
		site.Temporal = &options
	}
	// The tools are only named here, so a store that is not open will do.
	s.store, s.keys = &store.Store{}, &keys.Keys{}
	s.connections = &connection.Manager{Store: s.store, Keys: s.keys, Providers: site.Providers}
	s.mail = &mail.Accounts{Store: s.store, Connections: s.connections, Labelling: s.settings.Mail.Label}
	site.ConfigFile, site.Secrets, site.CheckRules = s.configFile, s.secrets(), func() error { return nil }
	if site.Catalog, err = s.newCatalog(); passes(err) {
		site.MCPServers, site.Sandbox, site.StartBrowser = s.settings.MCPServers, s.sandbox(), s.browsers.Check
		site.CheckRules = func() error {
			_, err := s.rules(site.Catalog)
			return err
		}
	}
	return site
}
