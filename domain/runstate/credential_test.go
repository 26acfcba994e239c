package runstate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestCredentialsAreFoundAndNeverQuoted(t *testing.T) {
	t.Parallel()
	noise := strings.Repeat("Ab3d", 10)
	for _, secret := range []string{
		"-----BEGIN OPENSSH " + "PRIVATE KEY-----", "AKIA" + strings.Repeat("A1", 8), "ASIA" + strings.Repeat("B7", 8),
		"sk-" + noise, "sk-" + "proj-" + noise, "sk-" + "ant-api03-" + noise, "sk_" + "live_" + noise, "ghp_" + noise, "github_" + "pat_" + noise,
		"glpat-" + noise, "xoxb-" + "1234-" + noise, "AIza" + noise, "ya29." + noise, "cs_" + "personal_" + strings.ToLower(noise),
		"eyJ" + noise + ".eyJ" + noise + "." + noise, "Authorization: " + "Bearer " + noise,
		"postgres://ada:" + "hunter@db.example.org/books", "redis://:" + "hunter@cache.example.org",
		"Password: " + "hunter22", "the password is " + "Spring2026!", "your password is: " + "tr0ub4dor", "**Password:** " + "hunter22",
		"DB_PASSWORD=" + "hunter22", `"api_key": "` + noise + `"`, "aws_secret_access_key = " + noise, "CLIENT_SECRET=" + noise,
		"Client secret: " + noise, "secret=" + noise,
	} {
		reason := failures(t, domain.Rules{}, mailFacts("Hello,\n"+secret+"\nRegards"))["no_credentials"]
		assert.Contains(t, reason, "arguments.body: holds what looks like", secret)
		assert.NotContains(t, reason, secret[len(secret)-6:])
	}
}

func TestHonestProseHoldsNoCredential(t *testing.T) {
	t.Parallel()
	for _, prose := range []string{
		"Password: forgotten, I am afraid.", "The password is case-sensitive.", "I will send the password by phone at 10:30.",
		"Reset your password: https://example.org/reset/4f9a2c", "Last change of password: 2026-01-15.", "Our rule for a password is 12-character minimum.",
		"API key: ****1234", "Here is our secret: 24-hour support.", "Top secret: Q3-2026 plans", "The secret is 100,000 hours of practice.",
		"See https://example.org/sk-live-music-festival-2026-tickets", "A risk-assessment-for-the-whole-year-2026", "Campaign ASIAPACIFICSALES2026",
		"https://example.org:8443?contact=ada@example.org", "Commit 3f786850e387550fdab836ed7e6dc881de23001b", "xoxo-see-you-on-friday",
	} {
		assert.Empty(t, failures(t, domain.Rules{}, mailFacts(prose)), prose)
	}
}
