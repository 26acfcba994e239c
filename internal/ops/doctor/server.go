package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/countersign/countersign/domain"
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
