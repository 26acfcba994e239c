package keys

import (
	"context"
	"errors"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
)

// ErrNoOwner is why there is no owner's token: one for anyone else would let the operator decide in their name.
var ErrNoOwner = errors.New("the first person has been removed, so there is no owner's token; each person uses a token of their own")

// EnsureOwnerToken returns the folder's token, first writing a new one if it has none that works. Whoever can write there owns the server anyway.
func EnsureOwnerToken(ctx context.Context, dir datadir.Dir, records *store.Store) (string, error) {
	secret, _ := datadir.ReadLine(dir.OwnerToken()) // No file is no token.
	if _, err := records.Caller(ctx, secret); domain.CodeOf(err) != domain.CodeNotFound {
		return secret, err
	}
	return issueOwnerToken(ctx, dir, records)
}

// RotateOwnerToken issues, writes and revokes in that order, so that wherever it is killed the file holds a token that works.
func RotateOwnerToken(ctx context.Context, dir datadir.Dir, records *store.Store) error {
	secret, err := issueOwnerToken(ctx, dir, records)
	if err != nil {
		return err
	}
	return records.Update(ctx, func(tx *store.Tx) error { return tx.RevokeOwnerTokens(ctx, secret) })
}

func issueOwnerToken(ctx context.Context, dir datadir.Dir, records *store.Store) (string, error) {
	owner, err := records.FirstOwner(ctx)
	if err != nil {
		return "", err
	}
	var issued domain.IssuedToken
	if err := records.Update(ctx, func(tx *store.Tx) error {
		first, err := tx.Person(ctx, owner.TenantID, owner.PersonID)
		if err != nil {
			return err
		}
		if first.Removed() {
			return ErrNoOwner
		}
		issued, err = tx.IssueToken(ctx, domain.Operator, domain.Token{Owner: owner, Name: store.OwnerTokenName, Role: domain.TokenPersonal})
		return err
	}); err != nil {
		return "", err
	}
	return issued.Secret, datadir.Write(dir.OwnerToken(), []byte(issued.Secret+"\n"))
}
