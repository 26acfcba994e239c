package domain

// Tally works out the report of a run from its ledger, which comes first, and then its descendants'.
type Tally struct {
	report RunReport
	clock  treeClock
	proof  proof
	// lost is the last lease that was counted, since its loss can fail both an attempt and its step.
	lost Lease
	// warned is how many of each proposal's warnings have been counted.
	warned map[ProposalID]int
}

// Add counts the next event. Each ledger must come whole and in order, the run's own first.
func (t *Tally) Add(event Event) {
	report := &t.report
	if report.RunID == "" {
		report.RunID, t.warned = event.RunID, map[ProposalID]int{}
	}
	if event.RunID == report.RunID {
		t.addOwn(event.EventHeader)
	} else if event.Type == EventRunStarted {
		report.Children++
	}
	// A child's end repeats what the child's own ledger says it spent.
	if event.Type != EventChildEnded {
		report.Spent = report.Spent.Plus(Amount{event.Data.Tokens, event.Data.CostUSD})
	}
	t.addCall(event.EventHeader)
	t.addProposal(event.EventHeader)
	t.addRecovery(event.EventHeader)
	t.clock.add(event.EventHeader)
	t.proof.add(event)
}

// Report returns what the events so far come to.
func (t *Tally) Report() RunReport {
	report := t.report
	report.Time, report.Evidence = t.clock.report(), t.proof.report()
	return report
}

func (t *Tally) addOwn(event EventHeader) {
	if status, changes := event.runStatus(); changes {
		t.report.Status = status
	}
	if acceptance := &t.report.Acceptance; event.Data.Rules > 0 {
		acceptance.Rules, acceptance.Met = event.Data.Rules, event.Data.RulesMet
		if event.Data.Result == Fail {
			acceptance.Refused++
		}
	}
}

func (t *Tally) addCall(event EventHeader) {
	switch calls, code := &t.report.Calls, event.Data.Code; {
	case event.Type == EventCallRequested:
		calls.Made++
	case event.Type == EventCallFailed:
		calls.Failed++
	case event.Type == EventCallDenied && code != CodeRejected && code != CodeExpired && code != CodeVoid:
		calls.Denied++
	}
}

func (t *Tally) addProposal(event EventHeader) {
	proposals, id := &t.report.Proposals, event.Data.ProposalID
	if more := event.Data.Warnings - t.warned[id]; more > 0 {
		proposals.Warnings, t.warned[id] = proposals.Warnings+more, event.Data.Warnings
	}
	switch {
	case event.Type == EventProposalCreated && event.Actor.Kind != ActorOwner:
		proposals.Made++
	case event.Type == EventProposalApproved && event.Actor.Kind == ActorGrant:
		proposals.Granted++
	case event.Type == EventProposalApproved:
		proposals.Approved++
	case event.Type == EventProposalSuperseded:
		proposals.Edited++
	case event.Type == EventProposalRejected:
		proposals.Rejected++
	case event.Type == EventProposalExpired, event.Type == EventProposalVoid:
		proposals.Lapsed++
	}
}

func (t *Tally) addRecovery(event EventHeader) {
	recoveries, data := &t.report.Recoveries, event.Data
	switch lease := (Lease{event.RunID, data.Step, data.Attempt}); {
	case data.Code == CodeLeaseLost && lease != t.lost:
		recoveries.LostLeases, t.lost = recoveries.LostLeases+1, lease
	case event.Type == EventStepStarted && data.Attempt > 1 && data.Kind != StepReconcile:
		recoveries.Retries++
	case event.Type == EventModelFailed:
		recoveries.ModelFailures++
	case data.Source == ReceiptReconciled, data.Source == ReceiptRestored:
		recoveries.Reconciled++
	}
}
