package domain

import (
	"encoding/json"
	"slices"
	"time"
)

// KeyHash names the call among all of an owner's. For a tool whose meaning depends on the run, it does so within that run.
func (r CallRequest) KeyHash(run RunID) Digest {
	if !r.Tool.KeysWithinRun() {
		run = ""
	}
	return DigestOf([]byte(string(run) + "\n" + string(r.Tool) + "\n" + r.Key))
}

// KeysWithinRun reports whether what a call of the tool means depends on its run, so that a key holds only there.
func (t ToolName) KeysWithinRun() bool {
	return slices.Contains([]ToolName{ToolDocumentRead, ToolFileWrite, ToolDelegate, ToolRunScript, ToolMemorySearch, ToolMemoryWrite}, t) || t.WorksInTurn()
}

// KeyHistory is what a key has been used for. A key names one deed, and may carry one call after another: each later
// one is a counter-offer, which is taken only once the call before it can never act. So only the newest can have acted.
type KeyHistory struct {
	// Calls are oldest first.
	Calls []Call
	// Proposal is that of the newest call, if it has one.
	Proposal *Proposal
	// RestoredAt is when the records were last restored from a backup, or zero.
	RestoredAt time.Time
}

// Newest returns the call that holds the key now, or nil if the key is unused.
func (h KeyHistory) Newest() *Call {
	if len(h.Calls) == 0 {
		return nil
	}
	return &h.Calls[len(h.Calls)-1]
}

// NextRound is the KeyRound of a new call.
func (h KeyHistory) NextRound() int {
	if newest := h.Newest(); newest != nil {
		return newest.KeyRound + 1
	}
	return 0
}

// Repeated returns the earlier call that a request means. It returns neither a call nor an error if the request is a new call.
func (h KeyHistory) Repeated(request CallRequest) (*Call, error) {
	// Without its arguments, nobody can tell whether the request means the one call that may have acted.
	if newest := h.Newest(); newest != nil && newest.Fingerprint == "" {
		return nil, Errorf(CodeKeyReused, "key %q belongs to call %s, which is %s and has since been erased", request.Key, newest.ID, newest.Status)
	}
	fingerprint := request.Fingerprint()
	for i, call := range slices.Backward(h.Calls) {
		// A person is not asked again for what they have rejected.
		rejected := call.Error != nil && call.Error.Code == CodeRejected
		if call.Fingerprint == fingerprint && (request.Invocation == "" || request.Invocation == call.Invocation || rejected) {
			return &h.Calls[i], nil
		}
	}
	taken := h.requireFree(request)
	if taken != nil && h.Newest().Fingerprint == fingerprint {
		return h.Newest(), nil
	}
	return nil, taken
}

func (h KeyHistory) requireFree(request CallRequest) error {
	switch newest := h.Newest(); {
	case newest == nil:
		return nil
	case !newest.neverActs(h.Proposal):
		return Errorf(CodeKeyReused, "key %q belongs to an earlier call of %s, which had other arguments and is %s; only a denial or a proven failure frees a key",
			request.Key, request.Tool, newest.Status)
	case !newest.CreatedAt.After(h.RestoredAt):
		return Errorf(CodeKeyReused, "key %q was in use before the records were restored, so it may have acted in the time that they forgot; check that, and use a new key", request.Key)
	default:
		return nil
	}
}

// neverActs reports whether the call is an action that has not happened and cannot happen now.
// A failure that a person settled is no proof, since whoever holds the claim may yet report that it was done.
// An action that its owner has proposed again may act in that other run.
func (c *Call) neverActs(proposal *Proposal) bool {
	switch {
	case c.Status != CallDenied && c.Status != CallFailed, c.KeepsKey:
		return false
	case proposal == nil:
		return c.Kind == StepAssurance
	default:
		return proposal.AgainRunID == "" && (proposal.Settlement == nil || proposal.Claim.Reported == ProposalFailed)
	}
}

// WithdrawRequest names the call that holds a key.
type WithdrawRequest struct {
	Tool      ToolName        `json:"tool"`
	Key       string          `json:"key"`
	Arguments json.RawMessage `json:"arguments,omitempty" doc:"If given, the call is withdrawn only if it was made with these."`
}
