package api

import (
	"cmp"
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
	// maxBodyBytes is the size of a request's body, at /v1 and at /mcp.
	maxBodyBytes = 8 << 20
	// maxUploadBytes is the size of a request that creates or revises a Work Item, or edits a proposal.
	maxUploadBytes = 64 << 20
	// readTimeout is how long a request's body may take to arrive.
	readTimeout = 5 * time.Minute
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

func put(path, id, summary string) operation {
	return operation{method: http.MethodPut, path: path, id: id, summary: summary}
}

func patch(path, id, summary string) operation {
	return operation{method: http.MethodPatch, path: path, id: id, summary: summary}
}

func del(path, id, summary string) operation {
	return operation{method: http.MethodDelete, path: path, id: id, summary: summary}
}

func (o operation) creating() operation  { o.creates = true; return o }
func (o operation) uploading() operation { o.uploads = true; return o }

type reply[T any] struct{ Body T }

// handler answers one request. Huma fills In from the path, query, headers and body, and describes both types in the
// OpenAPI document. Most handlers are a method of Control inside one of the adapters below.
type handler[In, Out any] = func(context.Context, domain.Caller, *In) (Out, error)

// route registers a handler whose reply is one JSON value.
func route[In, Out any](a *api, op operation, handle handler[In, Out]) {
	register(a, op.huma(), func(ctx context.Context, caller domain.Caller, input *In) (*reply[Out], error) {
		body, err := handle(ctx, caller, input)
		return &reply[Out]{body}, err
	})
}

// register is route for a handler that shapes its own reply, such as a stream or a download.
func register[In, Out any](a *api, op huma.Operation, handle handler[In, *Out]) {
	huma.Register(a.huma, op, func(ctx context.Context, input *In) (*Out, error) {
		caller := callerOf(ctx)
		output, err := handle(ctx, caller, input)
		if err != nil {
			return nil, problemFor(ctx, op.OperationID, caller, err)
		}
		return output, nil
	})
}

// noInput adapts a command that needs only the caller.
func noInput[Out any](command func(context.Context, domain.Caller) (Out, error)) handler[none, Out] {
	return func(ctx context.Context, caller domain.Caller, _ *none) (Out, error) { return command(ctx, caller) }
}

// byQuery adapts a command that takes one struct of query parameters, such as a page request.
func byQuery[Query, Out any](command func(context.Context, domain.Caller, Query) (Out, error)) handler[Query, Out] {
	return func(ctx context.Context, caller domain.Caller, in *Query) (Out, error) {
		return command(ctx, caller, *in)
	}
}

// byID adapts a command that needs only the id in the path.
func byID[ID ~string, Out any](command func(context.Context, domain.Caller, ID) (Out, error)) handler[Path[ID], Out] {
	return func(ctx context.Context, caller domain.Caller, in *Path[ID]) (Out, error) {
		return command(ctx, caller, in.ID)
	}
}

// bodyOnly adapts a command that takes a body and no id.
func bodyOnly[Body, Out any](command func(context.Context, domain.Caller, Body) (Out, error)) handler[struct{ Body Body }, Out] {
	return func(ctx context.Context, caller domain.Caller, in *struct{ Body Body }) (Out, error) {
		return command(ctx, caller, in.Body)
	}
}

// withBody adapts a command that takes the id and a body.
func withBody[ID ~string, Body, Out any](command func(context.Context, domain.Caller, ID, Body) (Out, error)) handler[idAndBody[ID, Body], Out] {
	return func(ctx context.Context, caller domain.Caller, in *idAndBody[ID, Body]) (Out, error) {
		return command(ctx, caller, in.ID, in.Body)
	}
}

// withOptionalBody is withBody for a body that can be left out.
func withOptionalBody[ID ~string, Body, Out any](command func(context.Context, domain.Caller, ID, Body) (Out, error)) handler[idAndOptionalBody[ID, Body], Out] {
	return func(ctx context.Context, caller domain.Caller, in *idAndOptionalBody[ID, Body]) (Out, error) {
		return command(ctx, caller, in.ID, *cmp.Or(in.Body, new(Body)))
	}
}

// creates adapts a command that makes a new record from an idempotency key and a body.
func creates[Body, Out any](command func(context.Context, domain.Caller, control.Key, Body) (Out, error)) handler[keyAndBody[Body], Out] {
	return func(ctx context.Context, caller domain.Caller, in *keyAndBody[Body]) (Out, error) {
		return command(ctx, caller, in.Key, in.Body)
	}
}

// byKeyAndID adapts a command that takes an idempotency key and the id, and no body.
func byKeyAndID[ID ~string, Out any](command func(context.Context, domain.Caller, control.Key, ID) (Out, error)) handler[keyAndID[ID], Out] {
	return func(ctx context.Context, caller domain.Caller, in *keyAndID[ID]) (Out, error) {
		return command(ctx, caller, in.Key, in.ID)
	}
}

// withKey adapts a command that takes an idempotency key, the id and a body.
func withKey[ID ~string, Body, Out any](command func(context.Context, domain.Caller, control.Key, ID, Body) (Out, error)) handler[keyIDAndBody[ID, Body], Out] {
	return func(ctx context.Context, caller domain.Caller, in *keyIDAndBody[ID, Body]) (Out, error) {
		return command(ctx, caller, in.Key, in.ID, in.Body)
	}
}

// paged adapts a list of what belongs to one record.
func paged[ID ~string, Out any](list func(context.Context, domain.Caller, ID, domain.PageRequest) (Out, error)) handler[idAndPage[ID], Out] {
	return func(ctx context.Context, caller domain.Caller, in *idAndPage[ID]) (Out, error) {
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

// none is a request with no parameters.
type none struct{}

// idAndBody is a request with a JSON body about one record.
type idAndBody[ID ~string, Body any] struct {
	Path[ID]
	Body Body
}

// keyAndID is a request with no body that creates something from one record.
type keyAndID[ID ~string] struct {
	Path[ID]
	Idempotent
}

// keyIDAndBody is a request with a body that creates something from one record.
type keyIDAndBody[ID ~string, Body any] struct {
	Path[ID]
	Idempotent
	Body Body
}

// keyAndBody is a request that makes a record of its own.
type keyAndBody[Body any] struct {
	Idempotent
	Body Body
}

// idAndOptionalBody is a request about one record whose body can be left out.
type idAndOptionalBody[ID ~string, Body any] struct {
	Path[ID]
	Body *Body
}

// idAndPage is a request for a page of what belongs to one record.
type idAndPage[ID ~string] struct {
	Path[ID]
	domain.PageRequest
}
