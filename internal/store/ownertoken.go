package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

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
