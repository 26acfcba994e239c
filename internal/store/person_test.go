package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// departures are the ways in which a person stops having work of their own.
var departures = map[string]func(*domain.Person){
	"demoted": func(person *domain.Person) { person.Role = domain.RoleViewer },
	"removed": func(person *domain.Person) { person.RemovedAt = person.CreatedAt },
}

// changePerson commits a change with nothing after it, as a process that then dies would.
func changePerson(t *testing.T, f *storetest.Fixture, whom domain.Caller, change func(*domain.Person)) (changed domain.Person) {
	t.Helper()
	require.NoError(t, f.Store.UpdateAuthority(t.Context(), f.Caller, func(tx *store.Tx) error {
		_, err := tx.ChangePerson(t.Context(), f.Caller.ActorInRole(), whom.Owner.TenantID, whom.Person.ID, func(person *domain.Person, _ time.Time) error {
			change(person)
			changed = *person
			return nil
		})
		return err
	}))
	return changed
}

func TestGrantsAndConsentEndInTheCommitThatEndsTheirPersonsWork(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, run := t.Context(), f.Run()
		for name, change := range departures {
			person := f.NewPerson(f.Caller.Owner.TenantID, name, domain.RoleOwner)
			var grant domain.GrantID
			require.NoError(t, f.Store.UpdateAs(ctx, person, func(tx *store.Tx) (err error) {
				grant, err = tx.AddGrant(ctx, domain.Grant{Owner: person.Owner, Status: domain.GrantActive, ExpiresAt: run.Deadline, CreatedAt: run.CreatedAt})
				return err
			}))
			require.NoError(t, f.Store.Connect(ctx, person, "gmail", "a@example.org", "sealed"))
			expect := func(status domain.GrantStatus, sealed string) {
				t.Helper()
				assert.Equal(t, status, storetest.Must(f.Store.Grant(ctx, person.Owner, grant))(t).Status, name)
				assert.Equal(t, sealed, storetest.Must(f.Store.Connections(ctx, person.Owner))(t)[0].Sealed, name)
			}
			changePerson(t, f, person, func(person *domain.Person) { person.MaySend = false })
			expect(domain.GrantActive, "sealed")

			changePerson(t, f, person, change)
			assert.Equal(t, domain.CodeUnauthenticated, domain.CodeOf(f.Store.Connect(ctx, person, "gmail", "a@example.org", "Google answered late")))
			expect(domain.GrantVoid, "")
		}
	})
}

func TestOwnersAuditHasTheirFirstSignIn(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, identity := t.Context(), domain.Identity{Issuer: "https://id.example.org", Subject: "1", Email: "bo@example.org"}
		bo := f.NewPerson(f.Caller.Owner.TenantID, "bo", domain.RoleOwner)
		changePerson(t, f, bo, func(person *domain.Person) { person.Email = identity.Email })
		require.NoError(t, f.Store.Update(ctx, func(tx *store.Tx) error {
			_, err := tx.Identify(ctx, bo.Owner.TenantID, identity)
			return err
		}))
		trail := storetest.Must(f.Store.Trail(ctx, bo, domain.PageRequest{}))(t).Items
		assert.Contains(t, trail[len(trail)-1].Detail, "first signed in")
	})
}

func TestSQLAgreesWithTheDomainOnWhoWorks(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		for _, role := range domain.Roles {
			for name, removed := range map[string]bool{"present": false, "removed": true} {
				run := f.Start(f.NewPerson(f.Caller.Owner.TenantID, name+"-"+string(role), domain.RoleOwner), storetest.External)
				person := changePerson(t, f, run.Caller, func(person *domain.Person) {
					if person.Role = role; removed {
						person.RemovedAt = person.CreatedAt
					}
				})
				assert.Equal(t, person.HasOwnWork(), !run.Due().Status.Ended(), person.Name)
			}
		}
	})
}
