package domain

// RunReport says how a run went, with its descendants. It rests on event headers, so erasure changes only its Evidence.
type RunReport struct {
	RunID      RunID            `json:"run_id"`
	Status     RunStatus        `json:"status"`
	Children   int              `json:"children" doc:"The descendants that are counted with it."`
	Acceptance AcceptanceReport `json:"acceptance"`
	Calls      CallsReport      `json:"calls"`
	Proposals  ProposalsReport  `json:"proposals"`
	Spent      Amount           `json:"spent" doc:"With the tokens and cost of failed model calls."`
	Time       TimeReport       `json:"time"`
	Recoveries RecoveryReport   `json:"recoveries"`
	Evidence   EvidenceReport   `json:"evidence"`
}

// AcceptanceReport is about the run's own answer, not its children's.
type AcceptanceReport struct {
	Rules   int `json:"rules" doc:"The acceptance rules, and the output schema as one more."`
	Met     int `json:"met" doc:"Those that the last answer met. None, if there was no answer."`
	Refused int `json:"refused" doc:"Answers that were sent back."`
}

// CallsReport counts calls of tools.
type CallsReport struct {
	Made   int `json:"made" doc:"Calls of any tool."`
	Denied int `json:"denied" doc:"By Assurance or for want of authority. Rejections are not among them."`
	Failed int `json:"failed"`
}

// ProposalsReport counts what was put to the owner, and what they said.
type ProposalsReport struct {
	Made     int `json:"made" doc:"Without the owner's edits."`
	Warnings int `json:"warnings"`
	Approved int `json:"approved" doc:"By the owner in person."`
	Granted  int `json:"granted" doc:"Approved by a grant."`
	Edited   int `json:"edited" doc:"An edit that is then approved counts here and under approved."`
	Rejected int `json:"rejected"`
	Lapsed   int `json:"lapsed" doc:"Expired or void."`
}

// TimeReport divides the time from the run's start to its end, or to its last event while it is open.
type TimeReport struct {
	WorkingSeconds      float64 `json:"working_seconds" doc:"The run or a descendant was running."`
	WaitingOwnerSeconds float64 `json:"waiting_owner_seconds" doc:"None was, and one was paused or needed an approval, an answer or a connection."`
	WaitingOtherSeconds float64 `json:"waiting_other_seconds" doc:"The rest: for a caller or a limit."`
}

// RecoveryReport counts what went wrong and was taken up again.
type RecoveryReport struct {
	LostLeases    int `json:"lost_leases" doc:"Attempts whose worker died or stalled."`
	Retries       int `json:"retries" doc:"Attempts after a step's first. Looks for proof are not among them."`
	ModelFailures int `json:"model_failures" doc:"Model calls that gave no reply."`
	Reconciled    int `json:"reconciled" doc:"Unknown outcomes for which a look found proof."`
}

// EvidenceReport says how much the ledger proves.
type EvidenceReport struct {
	Complete    bool `json:"complete" doc:"The chain is whole, every effect is proven, no outcome is unknown and no content is missing."`
	ChainWhole  bool `json:"chain_whole"`
	Events      int  `json:"events"`
	Effects     int  `json:"effects" doc:"Actions that were carried out."`
	Proven      int  `json:"proven" doc:"Effects with a passing verdict, a decision, a claim and a receipt that is not the owner's own word."`
	Unknown     int  `json:"unknown" doc:"Claimed actions with no known outcome."`
	WithContent int  `json:"with_content" doc:"Events that were written with content."`
	Erased      int  `json:"erased" doc:"Of those, the ones whose content a recorded erasure took."`
	Missing     int  `json:"missing" doc:"Of those, the ones whose content is gone with no erasure to account for it."`
}

// ProfileUsage adds up the reports of the ended runs of one profile version. Trials are left out, and children count in their roots.
type ProfileUsage struct {
	Profile          ProfileVersion   `json:"profile,omitzero" doc:"Absent for the runs that had none."`
	Runs             int              `json:"runs"`
	Completed        int              `json:"completed"`
	EvidenceComplete int              `json:"evidence_complete" doc:"The runs whose evidence is complete."`
	Acceptance       AcceptanceReport `json:"acceptance"`
	Calls            CallsReport      `json:"calls"`
	Proposals        ProposalsReport  `json:"proposals"`
	Spent            Amount           `json:"spent"`
	Time             TimeReport       `json:"time"`
	Recoveries       RecoveryReport   `json:"recoveries"`
}

// UsageFilter narrows the runs that are added up. The dates are those of a run's end.
type UsageFilter struct {
	Dates
	Profile string `query:"profile"`
}

// Usage returns the one run's part in its profile's usage.
func (r RunReport) Usage(profile ProfileVersion) ProfileUsage {
	usage := ProfileUsage{Profile: profile, Runs: 1, Acceptance: r.Acceptance, Calls: r.Calls, Proposals: r.Proposals, Spent: r.Spent, Time: r.Time, Recoveries: r.Recoveries}
	if r.Status == RunCompleted {
		usage.Completed = 1
	}
	if r.Evidence.Complete {
		usage.EvidenceComplete = 1
	}
	return usage
}
