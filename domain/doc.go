// Package domain holds the types that Countersign's API speaks in: Work Items, runs, calls, proposals, grants and the ledger's events, with
// their ids, errors and digests.
//
// An owner writes a WorkItem and starts a Run on it. The run's driver, which is the built-in agent or an outside program, makes Calls of
// tools. A call that would change the world becomes a Proposal, which has a Verdict from the deterministic checks and waits for the owner's
// Decision or a Grant. Once it has been carried out it has a Receipt. Each of these changes adds an Event to the run's ledger.
//
// The package does no I/O and checks only what needs no compiler, so a client can import it cheaply. The rules that judge an action are in
// domain/policy, and the rules by which a run changes are in domain/runstate.
package domain
