package domain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Windows and small containers have no zones of their own.

	"github.com/countersign/countersign/domain/internal/list"
)

// Role says what a person may do in their tenant.
type Role string

// The roles. All but an owner can read every run of the tenant.
const (
	// RoleAdmin is an owner and an approver who also manages people and rules, and can stop any run.
	RoleAdmin Role = "admin"
	// RoleOwner has work of their own, and sees no other.
	RoleOwner Role = "owner"
	// RoleApprover decides the proposals that the tenant's rules give to them.
	RoleApprover Role = "approver"
	// RoleViewer changes nothing.
	RoleViewer Role = "viewer"
)

// Roles lists the roles.
var Roles = []Role{RoleAdmin, RoleOwner, RoleApprover, RoleViewer}

// HasOwnWork reports whether the role has work of its own.
func (r Role) HasOwnWork() bool { return r == RoleAdmin || r == RoleOwner }

// Approves reports whether the role can be asked to decide other people's proposals.
func (r Role) Approves() bool { return r == RoleAdmin || r == RoleApprover }

// ReadsTenant reports whether the role reads the whole tenant's runs, and its audit trail.
func (r Role) ReadsTenant() bool { return r.Approves() || r == RoleViewer }

// Person is a member of a tenant. One who is removed stays on record, and their name is not given out again.
type Person struct {
	ID        PersonID  `json:"id"`
	TenantID  TenantID  `json:"tenant_id"`
	Name      string    `json:"name" doc:"Never changes. Approval rules name people by it."`
	Email     string    `json:"email,omitempty" doc:"The address by which the identity provider knows them."`
	Role      Role      `json:"role" enum:"admin,owner,approver,viewer"`
	MaySend   bool      `json:"may_send" doc:"Whether their runs may send mail."`
	TimeZone  string    `json:"time_zone,omitempty" doc:"Such as America/Los_Angeles. Until a browser or the person sets it, the server's is used."`
	CreatedAt time.Time `json:"created_at"`
	RemovedAt time.Time `json:"removed_at,omitzero"`

	SuspendedAt time.Time `json:"suspended_at,omitzero" doc:"Set from a restore until they are readmitted, or an admin replaces their token."`

	DisplayName string   `json:"display_name,omitempty" doc:"The name on their mail."`
	Signature   string   `json:"signature,omitempty" doc:"Plain text that is added to their mail."`
	Aliases     []string `json:"aliases,omitempty" doc:"Their other mail addresses, each with or without a name."`
}

// Owner returns the person as their records name them.
func (p Person) Owner() Owner { return Owner{p.TenantID, p.ID} }

// zones keeps those that have been loaded, by name.
var zones sync.Map

// Zone returns where the person's days begin and end.
func (p Person) Zone() *time.Location {
	if known, found := zones.Load(p.TimeZone); found {
		return known.(*time.Location)
	}
	zone, err := time.LoadLocation(p.TimeZone)
	if p.TimeZone == "" || err != nil {
		return time.Local
	}
	zones.Store(p.TimeZone, zone)
	return zone
}

// CheckZone refuses a time_zone that is neither empty nor a zone's name.
func CheckZone(name string) error {
	if _, err := time.LoadLocation(name); err != nil || name == "Local" {
		return Invalidf("time_zone", "must be the name of a time zone, such as America/Los_Angeles")
	}
	return nil
}

// HasOwnWork reports whether the person can have open runs, grants and agents.
func (p Person) HasOwnWork() bool { return p.Role.HasOwnWork() && !p.Removed() }

// Removed reports whether the person has left the tenant.
func (p Person) Removed() bool { return !p.RemovedAt.IsZero() }

// Suspended reports whether a restore keeps the person from signing in.
func (p Person) Suspended() bool { return !p.SuspendedAt.IsZero() && !p.Removed() }

// PersonRequest adds a person.
type PersonRequest struct {
	Name    string `json:"name"`
	Email   string `json:"email,omitempty" doc:"With it they sign in through the identity provider. Without, they get a personal token."`
	Role    Role   `json:"role,omitempty" enum:"admin,owner,approver,viewer" doc:"Default: owner."`
	MaySend bool   `json:"may_send,omitempty"`
}

// NewPerson is a person who has just been added.
type NewPerson struct {
	Person
	Token string `json:"token,omitempty" doc:"Their first personal token. Shown once."`
}

// PersonChange changes what it names.
type PersonChange struct {
	Email    *string `json:"email,omitempty"`
	Role     Role    `json:"role,omitempty" enum:"admin,owner,approver,viewer"`
	MaySend  *bool   `json:"may_send,omitempty"`
	TimeZone *string `json:"time_zone,omitempty" doc:"An IANA name, or empty for the server's. A person may set their own."`

	DisplayName *string   `json:"display_name,omitempty" doc:"The name on their mail. A person may set their own."`
	Signature   *string   `json:"signature,omitempty" doc:"Plain text. A person may set their own."`
	Aliases     *[]string `json:"aliases,omitempty" doc:"Replaces the list of their other addresses. A person may set their own."`

	// Was, if set, is the Summary from which the change was made. It is refused if that is no longer so.
	Was string `json:"-"`
}

// Personal reports whether a person may make the change to themselves.
func (c PersonChange) Personal() bool { return c.Email == nil && c.Role == "" && c.MaySend == nil }

// Person returns the person that the request describes.
func (r PersonRequest) Person(tenant TenantID) (Person, error) {
	person := Person{TenantID: tenant, Name: NormalName(r.Name), Role: RoleOwner}
	err := person.Change(PersonChange{Email: &r.Email, Role: r.Role, MaySend: &r.MaySend})
	return person, FirstError(Require("name", person.Name, CheckName), err)
}

// NormalName returns the one spelling of a name or an address, so that two people cannot differ by letter case alone.
func NormalName[Name ~string](typed Name) Name {
	return Name(strings.ToLower(strings.TrimSpace(string(typed))))
}

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN.@+' _-]{0,99}$`)

// CheckName refuses a name for a person or a tenant that could hide what it is, or could not stand in a URL.
func CheckName(field, name string) error {
	if !namePattern.MatchString(name) {
		return Invalidf(field, "must be up to 100 letters, digits, spaces and . @ + ' _ -, beginning with a letter or a digit")
	}
	return nil
}

// Change applies a change, or says what is wrong with it.
func (p *Person) Change(change PersonChange) error {
	if p.Removed() {
		return Errorf(CodeWrongState, "%s has been removed", p.Name)
	}
	if change.Was != "" && change.Was != p.Summary() {
		return Errorf(CodeWrongState, "someone has changed this since you opened it, so nothing was saved; now %s", p.Summary())
	}
	if change.TimeZone != nil {
		p.TimeZone = strings.TrimSpace(*change.TimeZone)
		if err := CheckZone(p.TimeZone); err != nil {
			return err
		}
	}
	if err := p.changeSender(change); err != nil {
		return err
	}
	if change.Email != nil {
		p.Email = NormalName(*change.Email)
	}
	if change.MaySend != nil {
		p.MaySend = *change.MaySend
	}
	p.Role = cmp.Or(change.Role, p.Role)
	if p.Email != "" && (CheckLine("email", p.Email) != nil || strings.ContainsAny(p.Email, " <>,") || !Deliverable(p.Email)) {
		return Invalidf("email", "must be one address, such as ada@example.org")
	}
	return CheckOneOf("role", p.Role, Roles...)
}

// Summary is what the audit trail says of a person.
func (p Person) Summary() string {
	parts := []string{p.Name + " is " + string(p.Role), "may not send", p.Email}
	if p.MaySend {
		parts[1] = "may send"
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// TenantName is what people, and the config, call a tenant. It never changes.
type TenantName string

// FirstTenant is the server's own. Its admins make the others.
const FirstTenant TenantName = "default"

// Tenant is an organisation. Nothing is shared between two.
type Tenant struct {
	ID        TenantID   `json:"id"`
	Name      TenantName `json:"name"`
	CreatedAt time.Time  `json:"created_at"`
}

// TenantRequest makes a tenant with its first admin.
type TenantRequest struct {
	Name  TenantName    `json:"name"`
	Admin PersonRequest `json:"admin" doc:"The role is admin, whatever is given."`
}

// NewTenant is a tenant that has just been made.
type NewTenant struct {
	Tenant
	Admin NewPerson `json:"admin"`
}

// TenantList is the tenants to which an entry of the config belongs. With none named, that is the first.
type TenantList []TenantName

// Has reports whether a tenant is one of them.
func (a TenantList) Has(tenant TenantName) bool {
	return slices.ContainsFunc(list.Or(a, TenantList{FirstTenant}), func(name TenantName) bool { return NormalName(name) == tenant })
}

// Check refuses a list that could be meant as nobody or as everybody, and a name that no tenant can have.
func (a TenantList) Check(field string) error {
	if a != nil && len(a) == 0 {
		return Invalidf(field, "must not be empty; leave it out for the first tenant alone")
	}
	for _, name := range a {
		if err := Require(field, string(NormalName(name)), CheckName); err != nil {
			return err
		}
	}
	return nil
}

// Issuer is the address by which an OpenID Connect provider names itself.
type Issuer string

// Identity is who a provider says that someone is.
type Identity struct {
	Issuer Issuer
	// Subject is the provider's own id for them, which it never gives to another.
	Subject string
	// Email is empty unless the provider has verified it.
	Email string
}

// ImpactQuery names a change that is being considered.
type ImpactQuery struct {
	Of        string   `query:"of" required:"true" enum:"policy,removal,change,connection" doc:"Other rules, removing or changing a person, or connecting another mail account."`
	Person    PersonID `query:"person" doc:"For a removal or a change: the person's id or name."`
	Role      Role     `query:"role" doc:"For a change: their new role."`
	NoSending bool     `query:"no_sending" doc:"For a change: they lose the right to send."`
}

// The changes whose impact can be asked for.
const (
	ImpactOfPolicy     = "policy"
	ImpactOfRemoval    = "removal"
	ImpactOfChange     = "change"
	ImpactOfConnection = "connection"
)

// Impact is what a change would do to the actions that are waiting.
type Impact struct {
	Voids   int      `json:"voids" doc:"How many would become void."`
	Strands int      `json:"strands" doc:"How many more would lack an approver that they need."`
	Unmet   []string `json:"unmet" nullable:"false" doc:"Who is asked for by each approval rule that someone's actions could then no longer meet."`
}

// None reports whether the change would touch no action, now or later.
func (i Impact) None() bool { return i.Voids+i.Strands+len(i.Unmet) == 0 }
