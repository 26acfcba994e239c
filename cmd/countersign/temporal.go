package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/ops/temporalserver"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/web"
	"github.com/countersign/countersign/worker"
)

// openTemporal comes before any stage that writes settings to the database, so that a refused process changes none.
func (p *process) openTemporal(ctx context.Context) error {
	if p.temporalAddress == "" {
		return p.embedTemporal(ctx)
	}
	options, err := temporalOptions()
	if err != nil {
		return err
	}
	if err := p.dialTemporal(ctx, options); err != nil {
		if strings.Contains(err.Error(), "error reading server preface") {
			err = fmt.Errorf("%w. It may need TLS: set TEMPORAL_TLS=true. If it is embedded in another Countersign, it serves that one alone, "+
				"and more than one process needs --temporal-address of a Temporal that runs by itself", err)
		}
		return err
	}
	described, err := p.signaler.Temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace})
	if _, absent := errors.AsType[*serviceerror.NamespaceNotFound](err); absent {
		return fmt.Errorf("TEMPORAL_NAMESPACE: the Temporal at %s has no namespace %q; create it, or name another", p.temporalAddress, options.Namespace)
	}
	if err != nil {
		return fmt.Errorf("read the namespace %q of the Temporal at %s: %w", options.Namespace, p.temporalAddress, err)
	}
	// One Temporal can have many addresses, but a namespace has one id.
	return p.join(ctx, described.GetNamespaceInfo().GetId())
}

func (p *process) embedTemporal(ctx context.Context) error {
	if err := p.join(ctx, store.Random()); err != nil {
		return err
	}
	embedded, err := temporalserver.Start(p.dir.Temporal())
	if err != nil {
		return err
	}
	p.onClose(embedded.Stop)
	p.temporalAddress, p.temporalUI = embedded.Client.Address, embedded.UI(web.TemporalPath)
	forCLI, err := (&envconfig.ClientConfig{Profiles: map[string]*envconfig.ClientConfigProfile{"default": embedded.Client}}).ToTOML(envconfig.ClientConfigToTOMLOptions{})
	if err == nil {
		err = datadir.Write(p.dir.TemporalClient(), forCLI)
	}
	if err != nil {
		return err
	}
	p.onClose(func() error { return os.RemoveAll(p.dir.TemporalClient()) })
	options, err := embedded.Client.ToClientOptions(envconfig.ToClientOptionsRequest{})
	if err != nil {
		return err
	}
	options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{}
	return p.dialTemporal(ctx, options)
}

var errOtherTemporal = fmt.Errorf("%w: more than one process needs --temporal-address, with the same Temporal and TEMPORAL_NAMESPACE for all", store.ErrOtherTemporal)

// join records in the database which Temporal this process uses, and fails if a running process uses another.
func (p *process) join(ctx context.Context, temporal string) error {
	p.lostDatabase = make(chan struct{})
	leave, err := p.store.Join(ctx, temporal, func() { close(p.lostDatabase) })
	if errors.Is(err, store.ErrOtherTemporal) {
		return errOtherTemporal
	}
	if err == nil {
		p.onClose(func() error { leave(); return nil })
	}
	return err
}

// temporalOptions reads Temporal's usual variables. It reads no temporal.toml, whose key may be meant for another server.
func temporalOptions() (client.Options, error) {
	// envconfig passes over any other word, which would leave TLS off without saying so.
	if tls := os.Getenv("TEMPORAL_TLS"); !slices.Contains([]string{"", "true", "false", "1", "0"}, strings.ToLower(tls)) {
		return client.Options{}, fmt.Errorf("TEMPORAL_TLS: must be true or false, not %q", tls)
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{DisableFile: true, EnvLookup: filledVariables{envconfig.EnvLookupOS}})
	if err != nil {
		return options, fmt.Errorf("the TEMPORAL_TLS_* variables: %w", err)
	}
	options.Namespace = cmp.Or(options.Namespace, client.DefaultNamespace)
	return options, nil
}

// filledVariables drops the newline that a secret's file leaves, and takes an empty variable as unset, where envconfig would turn TLS on.
type filledVariables struct{ envconfig.EnvLookup }

func (v filledVariables) LookupEnv(name string) (string, bool) {
	value, _ := v.EnvLookup.LookupEnv(name)
	value = strings.TrimSpace(value)
	return value, value != ""
}

func temporalSecrets() (secrets keys.Secrets) {
	for _, name := range []string{"TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_GRPC_META_AUTHORIZATION"} {
		secrets = append(secrets, strings.TrimSpace(os.Getenv(name)))
	}
	return secrets
}

func (p *process) dialTemporal(ctx context.Context, options client.Options) error {
	options.HostPort = p.temporalAddress
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, worker.PatientHeartbeats)
	if err := p.telemetry.Temporal(ctx, &options); err != nil {
		return err
	}
	temporal, err := dial(ctx, options)
	if err != nil {
		return fmt.Errorf("reach Temporal at %s: %w", p.temporalAddress, err)
	}
	p.onClose(func() error { temporal.Close(); return nil })
	p.signaler = &signaler.Signaler{Temporal: temporal, TaskQueue: signaler.QueueOf(p.owner.TenantID), Store: p.store}
	p.store.TreeChanged = p.signaler.SignalInTree
	return nil
}

// dial tries for a while, since a Temporal that has just started, the embedded one too, at first calls itself unhealthy.
func dial(ctx context.Context, options client.Options) (client.Client, error) {
	giveUp := time.Now().Add(10 * time.Second)
	for {
		temporal, err := client.DialContext(ctx, options)
		if err == nil || ctx.Err() != nil || time.Now().After(giveUp) {
			return temporal, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
