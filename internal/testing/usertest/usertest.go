// Package usertest does in a test what a person or their agent does at a running server: it starts runs, makes calls,
// approves, waits for what follows, and visits the pages. It speaks only HTTP, so the same steps serve the server in
// the test's process that servertest starts, and the built program that e2e starts.
package usertest

import (
	"errors"
	"testing"
	"time"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// Patience bounds every wait. It is there to end a test that hangs, not to measure speed.
const Patience = 90 * time.Second

// User is the holder of one token at one server. Its methods fail the test if the server refuses them;
// to test a refusal, call API and pass the result to Refusal.
type User struct {
	T     testing.TB
	URL   string
	Token string
	API   *client.Client
}

// New returns the holder of a token.
func New(t testing.TB, url, token string) *User {
	return &User{T: t, URL: url, Token: token, API: client.New(url, token)}
}

// As returns the holder of another token at the same server.
func (u *User) As(token string) *User { return New(u.T, u.URL, token) }

// Refusal returns the code with which the server refused a request, or "" if it did not.
func Refusal[T any](_ T, err error) domain.Code { return client.CodeOf(err) }

// Blamed returns the field that the server called invalid, or "" if it answered in any other way.
func Blamed[T any](_ T, err error) string {
	if problem, refused := errors.AsType[*domain.Problem](err); refused && problem.Code == domain.CodeInvalid {
		return problem.Field
	}
	return ""
}

// Join adds a person who may send.
func (u *User) Join(name string, role domain.Role) *User {
	u.T.Helper()
	return u.As(storetest.Must(u.API.AddPerson(u.T.Context(), domain.PersonRequest{Name: name, Role: role, MaySend: true}))(u.T).Token)
}

// Found adds a tenant, and returns its admin.
func (u *User) Found(name domain.TenantName) *User {
	u.T.Helper()
	return u.As(storetest.Must(u.API.CreateTenant(u.T.Context(), domain.TenantRequest{Name: name, Admin: domain.PersonRequest{Name: "boss", MaySend: true}}))(u.T).Admin.Token)
}

// WithToken returns the same person under a new token.
func (u *User) WithToken(role domain.TokenRole) *User {
	u.T.Helper()
	return u.As(storetest.Must(u.API.CreateToken(u.T.Context(), domain.TokenRequest{Name: "another", Role: role}))(u.T).Secret)
}

// Self returns the user as the server knows them.
func (u *User) Self() domain.Caller {
	return storetest.Must(u.API.GetServer(u.T.Context()))(u.T).Self()
}

// SetRules sets the tenant's own rules, written as in the config.
func (u *User) SetRules(yaml string) {
	u.T.Helper()
	storetest.Must(u.API.SetPolicy(u.T.Context(), domain.PolicyRequest{Assurance: storetest.Must(config.ParseRules("rules", yaml))(u.T)}))(u.T)
}

// Reassign changes a person's role.
func (u *User) Reassign(name domain.PersonID, role domain.Role) {
	u.T.Helper()
	storetest.Must(u.API.ChangePerson(u.T.Context(), name, domain.PersonChange{Role: role}))(u.T)
}

// Remember adds an entry to the memory.
func (u *User) Remember(text string) domain.Memory {
	u.T.Helper()
	return storetest.Must(u.API.AddMemory(u.T.Context(), domain.MemoryRequest{MemoryWrite: domain.MemoryWrite{Kind: domain.MemoryUser, Text: text, Reason: "It will come up again."}}))(u.T)
}

// Connect connects the user's Gmail.
func (u *User) Connect(refreshToken string) {
	u.T.Helper()
	storetest.Must(u.API.ConnectGmail(u.T.Context(), domain.ConnectRequest{RefreshToken: refreshToken}))(u.T)
}
