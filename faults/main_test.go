//go:build unix

// Package faults breaks a running installation on purpose, and then compares the ledger with what a fake Gmail, or a real mail server, took.
// See docs/internals/figures.md.
package faults

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/binarytest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

var (
	seed       = flag.Uint64("seed", 1, "chooses the runs, the owner's decisions and the order of the faults")
	mailCount  = flag.Int("mails", 60, "how many mails the owner approves")
	faultCount = flag.Int("faults", 0, "how many faults to cause for each service; the default is one of each kind")
	longOutage = flag.Duration("outage", pastTheLease, "how long a long outage lasts")
)

const (
	// patience bounds each wait. It is there to call a run stuck, not to measure speed.
	patience     = 8 * time.Minute
	runsAtOnce   = 24
	faultsAtOnce = 3
)

func TestMailIsSentOnceAndOnlyWithApprovalThroughFaults(t *testing.T) {
	t.Parallel()
	binary := build(t)
	for _, through := range []service{gmail, smtp} {
		t.Run(string(through), func(t *testing.T) {
			t.Parallel()
			sendThroughFaults(t, binary, through)
		})
	}
}

func sendThroughFaults(t *testing.T, binary string, through service) {
	count := cmp.Or(*faultCount, len(faults[through])+len(longFaults[through]))
	require.True(t, count > 0 && *mailCount >= count, "-faults must be from 1 to -mails, so that each has a send to land on")
	plan := newPlan(*seed, *mailCount, count, faults[through], longFaults[through])
	result := play(t, binary, through, plan)
	fmt.Printf("%s, seed %d\n%s", through, *seed, result)
	assert.Empty(t, result.findings)
	assert.Equal(t, count, result.faults, "every fault lands on a request in flight")

	// Sending nothing would keep every promise, so each mail that was given up needs a fault to account for it.
	endings := map[ending]int{}
	for _, stage := range plan {
		endings[stage.fault.then]++
	}
	assert.LessOrEqual(t, result.outcomes[domain.ProposalFailed], endings[refuse], "failed")
	assert.LessOrEqual(t, result.outcomes[domain.ProposalVoid], endings[limit], "void")
	assert.Zero(t, result.unknownButTaken, "reconciling finds whatever the service took and filed")
	assert.LessOrEqual(t, result.outcomes[domain.ProposalUnknown], result.faults, "unknown")
}

// play works through a plan, lets the installation recover, and audits it.
func play(t *testing.T, binary string, through service, plan []stage) result {
	site, began := newSite(t, binary, through, plan), time.Now()
	var errands []*errand
	var working, breaking sync.WaitGroup
	runSlots, faultSlots, landed := make(chan struct{}, runsAtOnce), make(chan struct{}, faultsAtOnce), 0
	for _, stage := range plan {
		// The trap is set before the stage's work begins, so there is always a request to catch.
		faultSlots <- struct{}{}
		caught := site.traps.set(stage.fault.at)
		errands = append(errands, stage.errands...)
		// The strike must not wait for a free slot, since every run may be queued behind the request that is caught.
		var starting sync.WaitGroup
		starting.Go(func() {
			for _, errand := range stage.errands {
				runSlots <- struct{}{}
				working.Go(func() {
					errand.trouble = errand.run(t.Context(), site)
					<-runSlots
				})
			}
		})
		request, arrived := await(t.Context(), caught)
		if !arrived {
			t.Errorf("no request came for the fault %q, so the rest of the plan was dropped", stage.fault.name)
			starting.Wait()
			break
		}
		landed++
		t.Logf("%4.0f s: %s (%s)", time.Since(began).Seconds(), stage.fault.name, request.from.name)
		breaking.Go(func() {
			stage.fault.strike(site, request)
			<-faultSlots
		})
		starting.Wait()
	}
	breaking.Wait()
	working.Wait()
	result := audit(errands, site.settle(errands), site.mailbox())
	result.faults, result.took = landed, time.Since(began)
	return result
}

func await[T any](ctx context.Context, from <-chan T) (value T, arrived bool) {
	select {
	case value = <-from:
		return value, true
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return value, false
}

func build(t *testing.T, flags ...string) (binary string) {
	t.Helper()
	storetest.SkipIfShort(t, "the built program")
	require.NoError(t, binarytest.WatchSources())
	return storetest.Must(binarytest.Build(t.Context(), t.TempDir(), flags...))(t)
}
