package oidc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	openid "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/countersign/countersign/domain"
)

// claims are those that the library leaves to us.
type claims struct {
	Party string `json:"azp"`
	Email string `json:"email"`
	// Verified is a boolean, which some providers put in quotes.
	Verified *json.RawMessage `json:"email_verified"`
	// DomainVerified is what Entra sends in its place: the address is in a domain that its tenant has proved to own.
	DomainVerified *json.RawMessage `json:"xms_edov"`
}

func (p *Provider) identify(ctx context.Context, provider *openid.Provider, tokens *oauth2.Token, nonce string) (none domain.Identity, err error) {
	raw, _ := tokens.Extra("id_token").(string) // An empty one fails below.
	token, err := provider.Verifier(&openid.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if _, expired := errors.AsType[*openid.TokenExpiredError](err); expired {
		return none, distrust("it has expired", err.Error())
	} else if err != nil {
		return none, distrust("its signature, issuer or audience is wrong", err.Error())
	}
	var said claims
	switch err := token.Claims(&said); {
	case err != nil || domain.Require("sub", token.Subject, domain.CheckLine) != nil:
		return none, distrust("it does not say who you are", "sub or email is malformed")
	case token.Nonce != nonce:
		return none, distrust("it is for another sign-in", "nonce")
	case said.Party != p.ClientID && (said.Party != "" || len(token.Audience) > 1):
		return none, distrust("it is for another application", "azp")
	}
	if said.Email != "" {
		said.Verified = cmp.Or(said.Verified, said.DomainVerified)
	}
	if (said.Email == "" || said.Verified == nil) && provider.UserInfoEndpoint() != "" {
		if said, err = askFurther(ctx, provider, tokens, token.Subject, said); err != nil {
			return none, err
		}
	}
	return domain.Identity{Issuer: p.Issuer, Subject: token.Subject, Email: p.vouchedFor(said)}, nil
}

// askFurther is for providers that keep the address out of the ID token. It never pairs one's address with the other's verdict.
func askFurther(ctx context.Context, provider *openid.Provider, tokens *oauth2.Token, subject string, said claims) (claims, error) {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return said, unavailable("its userinfo endpoint did not answer")
	}
	var more claims
	if info.Subject != subject || info.Claims(&more) != nil {
		return said, distrust("it names two different people", "userinfo")
	}
	if more.Email == "" {
		return said, nil
	}
	return more, nil
}

func (p *Provider) vouchedFor(said claims) string {
	verified := p.AssumeEmailVerified
	if said.Verified != nil {
		verified = slices.Contains([]string{"true", "1"}, strings.ToLower(strings.Trim(string(*said.Verified), `"`)))
	}
	// A few letters outside ASCII, such as the Kelvin sign, turn into someone else's address in lower case.
	disguised := strings.ContainsFunc(said.Email, func(r rune) bool { return r > unicode.MaxASCII && unicode.ToLower(r) <= unicode.MaxASCII })
	if !verified && !p.TrustUnverifiedEmail || disguised || domain.CheckLine("email", said.Email) != nil {
		return ""
	}
	return domain.NormalName(said.Email)
}
