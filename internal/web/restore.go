package web

import "github.com/countersign/countersign/domain"

// approvalOf says no more than the form did, so that a page from before a restore approves nothing.
func approvalOf(r *request, grant *domain.GrantRequest) domain.ApproveRequest {
	return domain.ApproveRequest{Digest: domain.Digest(r.text("digest")), Grant: grant, DespiteRestore: r.text("despite_restore") != ""}
}

func (a *app) reinstateGrant(r *request) (string, error) {
	id := pathID[domain.GrantID](r)
	_, err := a.control.ReinstateGrant(r.Context(), r.caller, id)
	return grantPath(id), err
}

func (a *app) reinstateToken(r *request) (string, error) {
	_, err := a.control.ReinstateToken(r.Context(), r.caller, pathID[domain.TokenID](r))
	return "/settings", err
}
