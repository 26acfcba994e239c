package evidence_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/testing/storetest"
)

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
