package main

import (
	"context"

	"github.com/countersign/countersign/internal/oidc"
	"github.com/countersign/countersign/internal/web"
)

func (s *server) openProvider(context.Context) (err error) {
	s.provider, err = oidc.New(s.settings.OIDC, s.publicURL+web.CallbackPath)
	return err
}
