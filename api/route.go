package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
)

// Limits on a request's body. Only Work Items carry files.
const (
	maxBodyBytes   = 8 << 20
	maxUploadBytes = 64 << 20
	readTimeout    = 5 * time.Minute
)

// operation describes a route under /v1.
type operation struct {
	method, path, id, summary string
	// creates makes the reply a 201. uploads raises the limit on the body.
	creates, uploads bool
}

func (o operation) huma() huma.Operation {
	collection, _, _ := strings.Cut(o.path[1:], "/")
	described := huma.Operation{Method: o.method, Path: "/v1" + o.path, OperationID: o.id, Summary: o.summary, Tags: []string{collection},
		DefaultStatus: http.StatusOK, MaxBodyBytes: maxBodyBytes, BodyReadTimeout: readTimeout}
	if o.creates {
		described.DefaultStatus = http.StatusCreated
	}
	if o.uploads {
		described.MaxBodyBytes = maxUploadBytes
	}
	return described
}

func get(path, id, summary string) operation {
	return operation{method: http.MethodGet, path: path, id: id, summary: summary}
}

func post(path, id, summary string) operation {
	return operation{method: http.MethodPost, path: path, id: id, summary: summary}
}

func (o operation) creating() operation  { o.creates = true; return o }
func (o operation) uploading() operation { o.uploads = true; return o }

type reply[T any] struct{ Body T }

// route registers a handler whose reply is one JSON value.
func route[In, Out any](a *api, op operation, handle func(context.Context, domain.Caller, *In) (Out, error)) {
	register(a, op.huma(), func(ctx context.Context, caller domain.Caller, input *In) (*reply[Out], error) {
		body, err := handle(ctx, caller, input)
		return &reply[Out]{body}, err
	})
}

func register[In, Out any](a *api, op huma.Operation, handle func(context.Context, domain.Caller, *In) (*Out, error)) {
	huma.Register(a.huma, op, func(ctx context.Context, input *In) (*Out, error) {
		caller := callerOf(ctx)
		output, err := handle(ctx, caller, input)
		if err != nil {
			return nil, problemFor(ctx, op.OperationID, caller, err)
		}
		return output, nil
	})
}

// byID adapts a command that needs only the id in the path.
func byID[ID ~string, Out any](command func(context.Context, domain.Caller, ID) (Out, error)) func(context.Context, domain.Caller, *Path[ID]) (Out, error) {
	return func(ctx context.Context, caller domain.Caller, in *Path[ID]) (Out, error) {
		return command(ctx, caller, in.ID)
	}
}

// bodyOnly adapts a command that takes a body and no id.
func bodyOnly[Body, Out any](command func(context.Context, domain.Caller, Body) (Out, error)) func(context.Context, domain.Caller, *struct{ Body Body }) (Out, error) {
	return func(ctx context.Context, caller domain.Caller, in *struct{ Body Body }) (Out, error) {
		return command(ctx, caller, in.Body)
	}
}

// withBody adapts a command that takes the id and a body.
func withBody[ID ~string, Body, Out any](command func(context.Context, domain.Caller, ID, Body) (Out, error)) func(context.Context, domain.Caller, *with[ID, Body]) (Out, error) {
	return func(ctx context.Context, caller domain.Caller, in *with[ID, Body]) (Out, error) {
		return command(ctx, caller, in.ID, in.Body)
	}
}

// withOptionalBody is withBody for a body that can be left out.
func withOptionalBody[ID ~string, Body, Out any](command func(context.Context, domain.Caller, ID, Body) (Out, error)) func(context.Context, domain.Caller, *maybe[ID, Body]) (Out, error) {
	return func(ctx context.Context, caller domain.Caller, in *maybe[ID, Body]) (Out, error) {
		return command(ctx, caller, in.ID, in.body())
	}
}

// withKey is withBody for a command that creates something.
func withKey[ID ~string, Body, Out any](command func(context.Context, domain.Caller, control.Key, ID, Body) (Out, error)) func(context.Context, domain.Caller, *keyed[ID, Body]) (Out, error) {
	return func(ctx context.Context, caller domain.Caller, in *keyed[ID, Body]) (Out, error) {
		return command(ctx, caller, in.Key, in.ID, in.Body)
	}
}

// paged adapts a list of what belongs to one record.
func paged[ID ~string, Out any](list func(context.Context, domain.Caller, ID, domain.PageRequest) (Out, error)) func(context.Context, domain.Caller, *listOf[ID]) (Out, error) {
	return func(ctx context.Context, caller domain.Caller, in *listOf[ID]) (Out, error) {
		return list(ctx, caller, in.ID, in.PageRequest)
	}
}

// Idempotent is the header that a POST which creates something honours.
type Idempotent struct {
	Key control.Key `header:"Idempotency-Key" maxLength:"255" doc:"Repeating a request with its key returns what the first one made."`
}

// Path is the id in a route's path.
type Path[ID ~string] struct {
	ID ID `path:"id"`
}

type none struct{}

// with is a request with a JSON body about one record.
type with[ID ~string, Body any] struct {
	Path[ID]
	Body Body
}

// keyed is with, for a request that creates something.
type keyed[ID ~string, Body any] struct {
	Path[ID]
	Idempotent
	Body Body
}

// creating is a request that makes a record of its own.
type creating[Body any] struct {
	Idempotent
	Body Body
}

// maybe is with, for a body that can be left out.
type maybe[ID ~string, Body any] struct {
	Path[ID]
	Body *Body
}

func (m *maybe[ID, Body]) body() (body Body) {
	if m.Body != nil {
		body = *m.Body
	}
	return body
}

// listOf is a request for a page of what belongs to one record.
type listOf[ID ~string] struct {
	Path[ID]
	domain.PageRequest
}
