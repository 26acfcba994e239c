package e2e

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// collector takes spans by OTLP, over HTTP and over gRPC.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	httpURL, grpcURL string

	mutex sync.Mutex
	spans []span
	// raw is every byte that was exported.
	raw []byte
}

type span struct {
	name, service, trace, id, parent string
	failed                           bool
	texts                            map[string]string
	numbers                          map[string]int64
}

func newCollector(t *testing.T) *collector {
	c := &collector{}
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		// A process that is killed leaves its last export unfinished.
		if body, err := io.ReadAll(r.Body); err == nil && assert.Equal(t, "/v1/traces", r.URL.Path) && assert.NoError(t, proto.Unmarshal(body, &request)) {
			_, _ = c.Export(r.Context(), &request)
		}
	}))
	t.Cleanup(web.Close)
	listener, server := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t), grpc.NewServer()
	otlp.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	c.httpURL, c.grpcURL = web.URL, "http://"+listener.Addr().String()
	return c
}

func (c *collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (_ *otlp.ExportTraceServiceResponse, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, batch := range request.GetResourceSpans() {
		var service string
		for _, attribute := range batch.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				service = attribute.GetValue().GetStringValue()
			}
		}
		for _, scope := range batch.GetScopeSpans() {
			for _, sent := range scope.GetSpans() {
				c.spans = append(c.spans, readSpan(service, sent))
			}
		}
	}
	c.raw, err = proto.MarshalOptions{}.MarshalAppend(c.raw, request)
	return &otlp.ExportTraceServiceResponse{}, err
}

func readSpan(service string, sent *tracepb.Span) span {
	read := span{name: sent.GetName(), service: service, trace: hex.EncodeToString(sent.GetTraceId()), id: hex.EncodeToString(sent.GetSpanId()),
		parent: hex.EncodeToString(sent.GetParentSpanId()), failed: sent.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR,
		texts: map[string]string{}, numbers: map[string]int64{}}
	for _, attribute := range sent.GetAttributes() {
		read.texts[attribute.GetKey()], read.numbers[attribute.GetKey()] = attribute.GetValue().GetStringValue(), attribute.GetValue().GetIntValue()
	}
	return read
}

func (c *collector) received() ([]span, string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.spans), string(c.raw)
}

// ancestry names a span's parent, that one's parent, and so on, and ends with the id of the first that was not exported.
func ancestry(spans []span, of span) (names []string) {
	for {
		i := slices.IndexFunc(spans, func(other span) bool { return other.id == of.parent })
		if i < 0 {
			return append(names, of.parent)
		}
		of = spans[i]
		names = append(names, of.name)
	}
}
