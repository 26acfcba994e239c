package web

import "github.com/countersign/countersign/domain"

func (a *app) steer(r *request) (string, error) {
	id := pathID[domain.RunID](r)
	_, err := a.control.Steer(r.Context(), r.caller, r.key(), id, domain.SteerRequest{Message: r.line("message")})
	return runPath(id), err
}

func (a *app) followUp(r *request) (string, error) {
	request := domain.FollowUpRequest{Message: r.line("message"), Fresh: r.PostForm.Has("fresh")}
	run, err := a.control.FollowUp(r.Context(), r.caller, r.key(), pathID[domain.RunID](r), request)
	if err != nil {
		return "", err
	}
	return runPath(run.ID), nil
}
