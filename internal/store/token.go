package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/countersign/countersign/domain"
)

var tokens = table[domain.Token]{name: "tokens", noun: "token", columns: func(t *domain.Token) []column {
	return append([]column{
		fixed("id", &t.ID), fixed("name", &t.Name), fixed("role", &t.Role), fixed("kind", &t.Kind), fixed("root_id", &t.RootID),
		fixed("expires_at", asTime(&t.ExpiresAt)), fixed("tools", asJSON(&t.Tools)), fixed("per_minute", &t.RequestsPerMinute), fixed("issuer", &t.Issuer),
		fixed("budget", asJSON(&t.Budget)), fixed("created_at", asTime(&t.CreatedAt)), fixed("revoked_at", asTime(&t.RevokedAt)),
		fixed("suspended_at", asTime(&t.SuspendedAt)), fixed("app", &t.App),
	}, owned(&t.Owner)...)
}}

var callers = table[domain.Caller]{noun: "token", name: `tokens JOIN (SELECT id AS owner_id, name AS person, email, role AS person_role, may_send, time_zone,
		display_name, signature, aliases, created_at AS joined_at FROM people WHERE removed_at IS NULL) AS member USING (owner_id)`, columns: func(c *domain.Caller) []column {
	p := &c.Person
	return append(tokens.columns(&c.Token), fixed("owner_id", &p.ID), fixed("tenant_id", &p.TenantID), fixed("person", &p.Name), fixed("email", &p.Email),
		fixed("person_role", &p.Role), fixed("may_send", &p.MaySend), fixed("time_zone", &p.TimeZone), fixed("joined_at", asTime(&p.CreatedAt)),
		fixed("display_name", &p.DisplayName), fixed("signature", &p.Signature), fixed("aliases", asJSON(&p.Aliases)),
		fixed("(SELECT name FROM tenants WHERE tenants.id = tenant_id)", &c.Tenant))
}}

var lives = map[domain.TokenKind]time.Duration{domain.TokenSignIn: domain.SignInLife, domain.TokenLink: domain.LinkLife}

// AddToken stores a new token under the hash of its secret, and returns the secret.
// The secret is random, so a fast hash is as safe as a slow one.
func (tx *Tx) AddToken(ctx context.Context, token domain.Token) (issued domain.IssuedToken, err error) {
	token.ID = domain.NewID[domain.TokenID]("tok", Random)
	if token.CreatedAt, err = tx.Now(ctx); err != nil {
		return issued, err
	}
	token.Kind = cmp.Or(token.Kind, domain.TokenAPI)
	if life, limited := lives[token.Kind]; limited {
		token.ExpiresAt = token.CreatedAt.Add(life)
	}
	secret := "cs_" + string(token.Role) + "_" + Random() + Random()
	hash := domain.DigestOf([]byte(secret))
	return domain.IssuedToken{Token: token, Secret: secret}, tokens.insert(ctx, tx.Queries, &token, fixed("secret_hash", &hash))
}

// IssueToken is AddToken for an API token, which is audited.
func (tx *Tx) IssueToken(ctx context.Context, by domain.Actor, token domain.Token) (domain.IssuedToken, error) {
	issued, err := tx.AddToken(ctx, token)
	tx.Audit(token.Owner.TenantID, issued.Audited(by, changeTokenIssued))
	return issued, err
}

// Caller returns whoever holds this secret, unless the token is revoked, is suspended or has expired, or its person has been removed.
func (q Queries) Caller(ctx context.Context, secret string) (*domain.Caller, error) {
	return q.caller(ctx, "secret_hash", string(domain.DigestOf([]byte(secret))))
}

func (q Queries) caller(ctx context.Context, column, value string) (*domain.Caller, error) {
	return callers.get(ctx, q, `WHERE `+column+` = $1 AND revoked_at IS NULL AND suspended_at IS NULL AND (expires_at IS NULL OR expires_at > `+q.dialect.now+`)
		AND NOT EXISTS (SELECT 1 FROM tokens root WHERE root.id = tokens.root_id AND (root.revoked_at IS NOT NULL OR root.expires_at <= `+q.dialect.now+`))`, value)
}

// Token returns one of an owner's tokens.
func (q Queries) Token(ctx context.Context, owner domain.Owner, id domain.TokenID) (*domain.Token, error) {
	return tokens.get(ctx, q, "WHERE owner_id = $1 AND id = $2", owner.PersonID, id)
}

// Tokens lists an owner's API tokens and sign-ins, oldest first.
func (q Queries) Tokens(ctx context.Context, owner domain.Owner, request domain.PageRequest) (domain.Page[domain.Token], error) {
	f := ownedBy(owner)
	f.conditions = append(f.conditions, "kind <> 'link'")
	return pageByTime(ctx, q, tokens, f, oldestFirst, request,
		func(t domain.Token) (time.Time, domain.TokenID) { return t.CreatedAt, t.ID })
}

// PersonalTokens returns the API tokens with which a person can sign in.
func (q Queries) PersonalTokens(ctx context.Context, owner domain.Owner) ([]domain.Token, error) {
	return tokens.list(ctx, q, "WHERE owner_id = $1 AND role = 'personal' AND kind = 'api' AND revoked_at IS NULL", owner.PersonID)
}

// RevokeToken ends one of an owner's tokens, and the sign-ins that descend from it.
func (tx *Tx) RevokeToken(ctx context.Context, by domain.Actor, owner domain.Owner, id domain.TokenID) error {
	return tx.revoke(ctx, by, "WHERE owner_id = $1 AND (id = $2 OR root_id = $2) AND revoked_at IS NULL", owner.PersonID, id)
}

// RevokePersonalTokens ends every credential with which a person decides.
func (tx *Tx) RevokePersonalTokens(ctx context.Context, by domain.Actor, owner domain.Owner) error {
	return tx.revoke(ctx, by, "WHERE owner_id = $1 AND role = 'personal' AND revoked_at IS NULL", owner.PersonID)
}

func (tx *Tx) revoke(ctx context.Context, by domain.Actor, where string, args ...any) error {
	ending, err := tokens.list(ctx, tx.Queries, where+" AND kind = 'api'"+tx.dialect.forUpdate, args...)
	if err != nil {
		return err
	}
	for _, token := range ending {
		tx.Audit(token.Owner.TenantID, token.Audited(by, changeTokenRevoked))
	}
	_, err = tx.exec(ctx, "UPDATE tokens SET revoked_at = "+tx.dialect.now+" "+where, args...)
	return err
}

// SpendLink uses up a sign-in link. Of several who try at once, it reports true to one.
func (tx *Tx) SpendLink(ctx context.Context, id domain.TokenID) (bool, error) {
	return tx.exec(ctx, "DELETE FROM tokens WHERE id = $1 AND kind = 'link'", id)
}

// OwnerTokenName is the name of the first owner's token that a data folder holds.
const OwnerTokenName = "owner.token"

// RevokeOwnerTokens ends every token that was made for a data folder, but for the one with this secret.
func (tx *Tx) RevokeOwnerTokens(ctx context.Context, keep string) error {
	if err := tx.lockAuthority(ctx, tx.dialect.lockAlone, domain.FirstTenant); err != nil {
		return err
	}
	const folders = `SELECT tokens.id FROM tokens JOIN people ON people.id = owner_id JOIN tenants ON tenants.id = people.tenant_id
		WHERE tenants.name = $1 AND people.name = $2 AND tokens.name = $3 AND tokens.role = 'personal' AND kind = 'api' AND secret_hash <> $4`
	return tx.revoke(ctx, domain.Operator, "WHERE (id IN ("+folders+") OR root_id IN ("+folders+")) AND revoked_at IS NULL",
		domain.FirstTenant, firstPerson, OwnerTokenName, domain.DigestOf([]byte(keep)))
}

// UpdateAs is Update for a caller's command. A request can be held open for minutes after it was authenticated,
// so this reads the caller again, and nobody can take their authority away until the change has committed.
func (s *Store) UpdateAs(ctx context.Context, caller domain.Caller, change func(*Tx) error) error {
	return s.updateAs(ctx, caller, s.dialect.lockShared, change)
}

// UpdateAuthority is UpdateAs for a change that can end a credential or a role. It waits for the tenant's
// commands that are under way, and those that follow see what it did.
func (s *Store) UpdateAuthority(ctx context.Context, caller domain.Caller, change func(*Tx) error) error {
	return s.updateAs(ctx, caller, s.dialect.lockAlone, change)
}

// updater is Update for the server's own changes, and UpdateAs for a caller's.
type updater func(context.Context, func(*Tx) error) error

func (s *Store) as(caller domain.Caller) updater {
	return func(ctx context.Context, change func(*Tx) error) error { return s.UpdateAs(ctx, caller, change) }
}

func (s *Store) updateAs(ctx context.Context, caller domain.Caller, lock string, change func(*Tx) error) error {
	return s.Update(ctx, func(tx *Tx) error {
		if err := tx.lockAuthority(ctx, lock, caller.Tenant); err != nil {
			return err
		}
		if err := tx.Confirm(ctx, caller); err != nil {
			return err
		}
		return change(tx)
	})
}

// lockAuthority comes before all other locks. It is not a row's, whose sharers could keep a revocation waiting for ever.
func (tx *Tx) lockAuthority(ctx context.Context, lock string, tenant domain.TenantName) error {
	if lock == "" {
		return nil
	}
	if _, err := tx.db.ExecContext(ctx, "SELECT "+lock+"(hashtextextended($1, 0))", "authority in "+string(tenant)); err != nil {
		return fmt.Errorf("lock a tenant's authority: %w", err)
	}
	return nil
}

// Confirm refuses a caller whose credential has ended, or whose role has changed, since they were authenticated.
func (q Queries) Confirm(ctx context.Context, caller domain.Caller) error {
	now, err := q.caller(ctx, "id", string(caller.ID))
	if domain.CodeOf(err) == domain.CodeNotFound || err == nil && now.Person.Role != caller.Person.Role {
		return domain.Errorf(domain.CodeUnauthenticated, "the token has been revoked or has expired, or its person's role has changed")
	}
	return err
}
