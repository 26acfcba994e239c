package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/signaler"
)

func (e *exam) server(ctx context.Context) []Finding {
	const topic Topic = "server"
	// Without an address there may be no lock file either, and Advertised would make one.
	recorded, err := os.ReadFile(e.Dir.ServerURL())
	if e.serving = err == nil && e.Dir.Advertised(); e.serving {
		address := strings.TrimSpace(string(recorded))
		if err := ready(ctx, address); err != nil {
			fix := "Read its log, and restart it if it hangs."
			if domain.CodeOf(err) == domain.CodeDiskFull {
				fix = "Make room on that disk. The server needs no restart."
			}
			return []Finding{topic.fail(fmt.Sprintf("the one at %s is not ready: %v", address, err), fix)}
		}
		e.ready = true
		return []Finding{topic.pass("ready at " + address)}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", e.Listen)
	if err != nil {
		return []Finding{topic.warn("none is running in this data folder, and one could not start: "+err.Error(), "Stop what has that address, or give another as --listen.")}
	}
	_ = listener.Close() // It was only a try.
	return []Finding{topic.pass("none is running in this data folder, and " + e.Listen + " is free")}
}

func ready(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // It uses no proxy.
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	problem := domain.Problem{Detail: response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, domain.MaxLineBytes)).Decode(&problem) // The status will do.
	return domain.Errorf(problem.Code, "%s", problem.Detail)
}

// pollerLife is longer than a poll, which lasts up to a minute. Temporal itself remembers a dead worker for five.
const pollerLife = 90 * time.Second

func (e *exam) temporal(ctx context.Context) []Finding {
	const topic Topic = "Temporal"
	if e.Temporal == nil && e.ready {
		return []Finding{topic.pass("it answers the running server")}
	}
	if e.Temporal == nil {
		return []Finding{topic.skip("embedded, so it and the worker run when the server does; for your own, give --temporal-address")}
	}
	address, namespace := e.Temporal.HostPort, e.Temporal.Namespace
	temporal, err := client.DialContext(ctx, *e.Temporal)
	if err == nil {
		defer temporal.Close()
		_, err = temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: namespace})
	}
	if _, absent := errors.AsType[*serviceerror.NamespaceNotFound](err); absent {
		return []Finding{topic.fail(fmt.Sprintf("%s has no namespace %q", address, namespace), "Create it, or name another in TEMPORAL_NAMESPACE.")}
	}
	if err != nil {
		return []Finding{topic.fail(fmt.Sprintf("%s cannot be used: %v", address, err), "Check --temporal-address, TEMPORAL_API_KEY and the TEMPORAL_TLS variables.")}
	}
	return []Finding{topic.pass(fmt.Sprintf("%s, namespace %s", address, namespace)), e.workers(ctx, temporal)}
}

func (e *exam) workers(ctx context.Context, temporal client.Client) Finding {
	const topic Topic = "workers"
	if e.records == nil {
		return topic.skip("their queue is named in the records")
	}
	tenant, err := e.records.HostTenant(ctx)
	if err != nil {
		return topic.skip("their queue is named in the records: " + err.Error())
	}
	queue, err := temporal.DescribeTaskQueue(ctx, signaler.QueueOf(tenant), enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return topic.fail("their queue cannot be read: "+err.Error(), "Let this Temporal user read the namespace.")
	}
	polling := 0
	for _, poller := range queue.GetPollers() {
		if e.Now().Sub(poller.GetLastAccessTime().AsTime()) < pollerLife {
			polling++
		}
	}
	if polling == 0 {
		return topic.fail("none is asking Temporal for work, so no run can move", "Start countersign worker, or serve without --no-worker, on this database, Temporal and namespace.")
	}
	return topic.pass(fmt.Sprintf("%s asked for work in the last %v", display.Counted(polling, "worker"), pollerLife))
}
