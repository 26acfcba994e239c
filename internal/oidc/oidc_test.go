package oidc_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/oidc"
	"github.com/countersign/countersign/internal/testing/fakeoidc"
)

type claims = fakeoidc.Claims

func open(t *testing.T) (*fakeoidc.Server, *oidc.Provider) {
	t.Setenv("OIDC_CLIENT_SECRET", fakeoidc.ClientSecret)
	fake := fakeoidc.New(t)
	provider, err := oidc.New(config.OIDC{Issuer: domain.Issuer(fake.URL), ClientID: fakeoidc.ClientID}, fake.URL+"/back")
	require.NoError(t, err)
	return fake, provider
}

func consent(t *testing.T, fake *fakeoidc.Server, provider *oidc.Provider, user fakeoidc.User) (code string, challenge oidc.Challenge) {
	address, challenge, err := provider.Begin(t.Context())
	require.NoError(t, err)
	return fake.Consent(t, address, user).Query().Get("code"), challenge
}

func TestWhatIsBelieved(t *testing.T) {
	const kim = "kim@example.org"
	fake, provider := open(t)
	for name, test := range map[string]struct {
		claims, info          claims
		forged, assume, trust bool
		email, refusal        string
	}{
		"verified":                   {email: kim},
		"in capitals":                {claims: claims{"email": "Kim@Example.org"}, email: kim},
		"verified, in quotes":        {claims: claims{"email_verified": "true"}, email: kim},
		"unverified":                 {claims: claims{"email_verified": false}},
		"unverified, in quotes":      {claims: claims{"email_verified": "false"}},
		"unverified, though we ask":  {claims: claims{"email_verified": false}, assume: true},
		"unsaid":                     {claims: claims{"email_verified": nil}},
		"unsaid, and assumed":        {claims: claims{"email_verified": nil}, assume: true, email: kim},
		"Authentik, and trusted":     {claims: claims{"email_verified": false}, trust: true, email: kim},
		"Entra":                      {claims: claims{"email_verified": nil, "xms_edov": true}, email: kim},
		"Entra, in another's domain": {claims: claims{"email_verified": nil, "xms_edov": false}, assume: true},
		"a Kelvin sign":              {claims: claims{"email": "\u212aim@example.org"}},
		"only in userinfo":           {claims: claims{"email": nil, "email_verified": nil}, info: claims{"email": kim, "email_verified": true}, email: kim},
		"a verdict on no address":    {claims: claims{"email_verified": nil}, info: claims{"email_verified": true}},
		"another's userinfo":         {claims: claims{"email": nil}, info: claims{"sub": "2", "email": kim, "email_verified": true}, refusal: "two different people"},
		"wrong nonce":                {claims: claims{"nonce": "other"}, refusal: "another sign-in"},
		"no nonce":                   {claims: claims{"nonce": nil}, refusal: "another sign-in"},
		"wrong audience":             {claims: claims{"aud": "other"}, refusal: "audience"},
		"shared audience":            {claims: claims{"aud": []string{"other", fakeoidc.ClientID}}, refusal: "another application"},
		"shared, but ours":           {claims: claims{"aud": []string{"other", fakeoidc.ClientID}, "azp": fakeoidc.ClientID}, email: kim},
		"wrong party":                {claims: claims{"azp": "other"}, refusal: "another application"},
		"wrong issuer":               {claims: claims{"iss": fake.URL + "/other"}, refusal: "issuer"},
		"forged":                     {forged: true, refusal: "signature"},
		"expired":                    {claims: claims{"exp": 1}, refusal: "expired"},
		"no subject":                 {claims: claims{"sub": nil}, refusal: "who you are"},
	} {
		user := fakeoidc.Verified("1", kim)
		maps.Copy(user.Claims, test.claims)
		user.Info, user.Forged, provider.AssumeEmailVerified, provider.TrustUnverifiedEmail = test.info, test.forged, test.assume, test.trust
		code, challenge := consent(t, fake, provider, user)
		identity, err := provider.Redeem(t.Context(), code, challenge)
		if test.refusal != "" {
			assert.ErrorContains(t, err, test.refusal, name)
			assert.Equal(t, domain.CodeUnauthenticated, domain.CodeOf(err), name)
		} else if assert.NoError(t, err, name) {
			assert.Equal(t, domain.Identity{Issuer: domain.Issuer(fake.URL), Subject: "1", Email: test.email}, identity, name)
		}
	}
}

func TestACodeIsWorthlessToAnotherAttempt(t *testing.T) {
	fake, provider := open(t)
	code, _ := consent(t, fake, provider, fakeoidc.Verified("1", "kim@example.org"))
	_, other := consent(t, fake, provider, fakeoidc.Verified("2", "eve@example.org"))
	_, err := provider.Redeem(t.Context(), code, other)
	assert.ErrorContains(t, err, "did not accept the code")
}

func TestAProviderThatWasDownIsTriedAgain(t *testing.T) {
	fake, provider := open(t)
	fake.Down.Store(true)
	_, _, err := provider.Begin(t.Context())
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
	fake.Down.Store(false)
	code, challenge := consent(t, fake, provider, fakeoidc.Verified("1", "kim@example.org"))
	fake.Down.Store(true)
	_, err = provider.Redeem(t.Context(), code, challenge)
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
}
