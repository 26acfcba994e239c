package keys

import "strings"

const redacted = "[secret]"

// Redact returns the text with each secret and token struck out.
func (s Secrets) Redact(text string) string {
	for _, secret := range s {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	return tokenShape.ReplaceAllString(text, redacted)
}
