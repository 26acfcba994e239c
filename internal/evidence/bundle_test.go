package evidence_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/testing/storetest"
)

var (
	serverKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	otherKey  = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
)

// sentMail is a run whose one proposal was approved, claimed, given back, claimed again and carried out.
func sentMail(t *testing.T) *storetest.Fixture {
	t.Helper()
	f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
	f.Approve(f.Propose())
	f.Report(f.Claim(), domain.Errorf(domain.CodeUnavailable, "never connected"))
	f.SkipWaits()
	f.Report(f.Claim(), nil)
	return f
}

func sign(t *testing.T, key ed25519.PrivateKey, run domain.Run, events []domain.Event) domain.Evidence {
	t.Helper()
	return storetest.Must(evidence.Sign(key, run, events, run.CreatedAt))(t)
}

func encode(t *testing.T, bundle domain.Evidence) []byte {
	t.Helper()
	return storetest.Must(json.Marshal(bundle))(t)
}

func indexOf(events []domain.Event, kind domain.EventType) int {
	return slices.IndexFunc(events, func(event domain.Event) bool { return event.Type == kind })
}

func TestChangedBundleFails(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	last := len(f.Ledger()) - 1
	for name, tc := range map[string]struct {
		change func(*domain.Evidence)
		want   string
	}{
		"edited header":  {func(b *domain.Evidence) { b.Events[2].Actor.Name = "bo" }, "event 3 has been edited"},
		"edited content": {func(b *domain.Evidence) { b.Events[0].Content = json.RawMessage(`{}`) }, "content of event 1 has been edited"},
		"edited and hashed again": {func(b *domain.Evidence) {
			b.Events[2].Actor.Name = "bo"
			b.Events[2].Hash = storetest.Must(domain.DigestOfJSON(b.Events[2].EventHeader))(t)
		}, "event 4 does not follow"},
		"dropped":   {func(b *domain.Evidence) { b.Events = slices.Delete(b.Events, 2, 3) }, "event 3 is missing"},
		"reordered": {func(b *domain.Evidence) { slices.Reverse(b.Events[2:4]) }, "event 3 is missing or out of order"},
		"cut off":   {func(b *domain.Evidence) { b.Events = b.Events[:last] }, "cut off"},
		"cut off and recounted": {func(b *domain.Evidence) {
			b.Events, b.EventCount, b.Head = b.Events[:last], last, b.Events[last-1].Hash
		}, "signature does not match"},
		"emptied":              {func(b *domain.Evidence) { b.Events, b.EventCount, b.Head = nil, 0, "" }, "cut off"},
		"erased after signing": {func(b *domain.Evidence) { b.Events[0].Content, b.Events[0].Salt = nil, "" }, "signature does not match"},
		"another status":       {func(b *domain.Evidence) { b.Status = domain.RunCompleted }, "signature does not match"},
		"short key":            {func(b *domain.Evidence) { b.PublicKey = "00" }, "signature does not match"},
		"another format":       {func(b *domain.Evidence) { b.Format = "other/2" }, `format is "other/2"`},
	} {
		bundle := sign(t, serverKey, f.Run(), f.Ledger())
		tc.change(&bundle)
		_, err := evidence.Verify(encode(t, bundle), "")
		assert.ErrorContains(t, err, tc.want, name)
	}
}

func TestDamagedFileFails(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	whole := string(encode(t, sign(t, serverKey, f.Run(), f.Ledger())))
	for name, document := range map[string]string{
		"empty": "", "null": "null", "a list": "[]", "half": whole[:len(whole)/2], "twice": whole + whole,
		"repeated key":    `{"status":"completed",` + whole[1:],
		"key in capitals": strings.Replace(whole, `"events":`, `"EVENTS":`, 1),
		"added field":     strings.Replace(whole, `"seq":1,`, `"seq":1,"note":"approved",`, 1),
		"null event":      strings.Replace(whole, `"events":[`, `"events":[null,`, 1),
	} {
		_, err := evidence.Verify([]byte(document), "")
		assert.Error(t, err, name)
	}
}

func TestReformattedBundleStillVerifies(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	var members map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(encode(t, sign(t, serverKey, f.Run(), f.Ledger())), &members))
	sorted := string(storetest.Must(json.MarshalIndent(members, "", "\t"))(t))
	_, err := evidence.Verify([]byte(strings.NewReplacer("\n", "\r\n", "Ada", `\u0041da`).Replace(sorted)), "")
	assert.NoError(t, err)
}

func TestPinnedKeyCatchesABundleSignedAgain(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	forged := encode(t, sign(t, otherKey, f.Run(), f.Ledger()))
	_, err := evidence.Verify(forged, evidence.PublicKey(serverKey))
	require.ErrorContains(t, err, "not by the expected key")
	_, err = evidence.Verify(forged, domain.PublicKey(strings.ToUpper(string(evidence.PublicKey(otherKey)))+"\n"))
	assert.NoError(t, err)
}

func TestEventLostFromTheDatabaseShows(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	require.NoError(t, f.Place.Exec(t.Context(), "DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)"))
	_, err := evidence.Verify(encode(t, sign(t, serverKey, f.Run(), f.Ledger())), "")
	assert.ErrorContains(t, err, "cut off")
}

// FuzzVerify splices text into a true bundle, and holds that it verifies only if it still says the same.
func FuzzVerify(f *testing.F) {
	run := storetest.NewFixture(f, storetest.SQLite, storetest.External)
	run.Approve(run.Propose())
	run.Report(run.Claim(), nil)
	bundle := storetest.Must(evidence.Sign(serverKey, run.Run(), run.Ledger(), run.Run().CreatedAt))(f)
	whole := storetest.Must(json.Marshal(bundle))(f)
	want := storetest.Must(evidence.Verify(whole, bundle.PublicKey))(f)
	for _, seed := range []string{" \n", `"Events":[],`, `"run_id":"run_x",`, `"SIGNATURE":"",`} {
		f.Add(uint16(1), uint8(0), seed)
	}
	// The fuzzer moves a number only a little at a time.
	for at := 0; at < len(whole); at += 200 {
		f.Add(uint16(at), uint8(1), "0")
	}
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, text string) {
		start := int(at) % len(whole)
		changed := slices.Concat(whole[:start], []byte(text), whole[min(start+int(cut), len(whole)):])
		if report, err := evidence.Verify(changed, bundle.PublicKey); err == nil {
			require.Equal(t, want, report)
			require.JSONEq(t, string(whole), string(changed))
		}
	})
}
