package domain

// Issuer is the address by which an OpenID Connect provider names itself.
type Issuer string

// Identity is who a provider says that someone is.
type Identity struct {
	Issuer Issuer
	// Subject is the provider's own id for them, which it never gives to another.
	Subject string
	// Email is empty unless the provider vouches for it.
	Email string
}
