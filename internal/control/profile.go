package control

import (
	"cmp"
	"context"
	"strconv"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/profile"
	"github.com/countersign/countersign/internal/store"
)

// SaveProfile adds a profile, or its next version, and admits it. Runs keep the version that they began with.
func (c *Control) SaveProfile(ctx context.Context, caller domain.Caller, key Key, request domain.ProfileRequest) (*domain.Profile, error) {
	if err := caller.RequireOwner("save a profile"); err != nil {
		return nil, err
	}
	if err := profile.Check(request, c.offer(caller)); err != nil {
		return nil, err
	}
	return admitOnce(ctx, c, caller, key, request.Name, request, func(tx *store.Tx) (int, error) {
		admitted, err := tx.AdmitContent(ctx, caller.Owner, request, domain.Admission{Kind: domain.AdmissionSaved, By: caller.Actor()})
		return admitted.Version, err
	})
}

// RollBack makes an earlier version of a profile the current one again.
func (c *Control) RollBack(ctx context.Context, caller domain.Caller, key Key, name string, request domain.RollbackRequest) (*domain.Profile, error) {
	if err := caller.RequireOwner("roll a profile back"); err != nil {
		return nil, err
	}
	return admitOnce(ctx, c, caller, key, name, request, func(tx *store.Tx) (int, error) {
		earlier, err := tx.LockAdmissions(ctx, caller.Owner, name)
		if len(earlier) == 0 {
			return 0, cmp.Or(err, domain.NotFound("profile"))
		}
		version, err := earlier.Rollback(request)
		if err != nil {
			return 0, err
		}
		return version, tx.Admit(ctx, caller.Owner, domain.Admission{ProfileVersion: domain.ProfileVersion{Name: name, Version: version},
			Kind: domain.AdmissionRolledBack, By: caller.Actor()})
	})
}

func admitOnce[Request any](ctx context.Context, c *Control, caller domain.Caller, key Key, name string, request Request, admit func(*store.Tx) (int, error)) (*domain.Profile, error) {
	var admitted string
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		admitted, err = createOnce(ctx, tx, caller, key, "admission of "+name, request, func() (string, error) {
			version, err := admit(tx)
			return strconv.Itoa(version), err
		})
		return err
	}); err != nil {
		return nil, err
	}
	version, err := strconv.Atoi(admitted)
	if err != nil {
		return nil, err
	}
	return c.Store.Profile(ctx, caller.Owner, name, version)
}

// Profile returns one version of a profile. Version 0 is the current one.
func (c *Control) Profile(ctx context.Context, caller domain.Caller, name string, version int) (*domain.Profile, error) {
	if err := caller.RequireOwner("read profiles"); err != nil {
		return nil, err
	}
	return c.Store.Profile(ctx, caller.Owner, name, version)
}

// Profiles lists profiles by name, each at its current version.
func (c *Control) Profiles(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Profile], error) {
	if err := caller.RequireOwner("read profiles"); err != nil {
		return domain.Page[domain.Profile]{}, err
	}
	return c.Store.Profiles(ctx, caller.Owner, page)
}

// Admissions lists, in order, who made which version of a profile current.
func (c *Control) Admissions(ctx context.Context, caller domain.Caller, name string, page domain.PageRequest) (domain.Page[domain.Admission], error) {
	if _, err := c.Profile(ctx, caller, name, 0); err != nil {
		return domain.Page[domain.Admission]{}, err
	}
	return c.Store.Admissions(ctx, caller.Owner, name, page)
}

// admittedProfile returns the version of a profile that a request names, or an empty profile if it names none.
func admittedProfile(ctx context.Context, q store.Queries, caller domain.Caller, name string, version int) (none domain.Profile, _ error) {
	if name == "" && version == 0 {
		return none, nil
	}
	if err := domain.FirstError(caller.RequireOwner("use a profile"), domain.Require("profile", name, domain.CheckLine)); err != nil {
		return none, err
	}
	switch chosen, err := q.ProfileOrNone(ctx, caller.Owner, name, version); {
	case err != nil:
		return none, err
	case chosen.Version == 0:
		return none, domain.Invalidf("profile", "there is no profile %q, or none of that version", name)
	case !chosen.Admitted:
		return none, domain.Invalidf("profile_version", "version %d of %s has only been evaluated, and never admitted", chosen.Version, chosen.Name)
	default:
		return chosen, nil
	}
}
