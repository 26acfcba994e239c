package api

import (
	_ "embed" // For description.md.
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// description says what holds for every operation.
//
//go:embed description.md
var description string

// callers has, for each group that may call an operation, those operations. It only describes what internal/control enforces,
// and a test holds it to the table of what each kind of caller gets.
var callers = []struct{ who, operations string }{
	{"Any token. A list has only what the caller may read.", `getServer listProposals listQuestions listInbox listWorkItems listRuns listTools`},
	{"Any person, and no agent token.", `createToken listAudit getAuditArchive listPeople getPerson createSignInLink listTokens listPasskeys removePasskey
		getConfirmation getPolicy decideProposals settleProposals listSearchResults`},
	{"An owner or an admin, or an agent token of theirs.", `createWorkItem startCall`},
	{"An owner or an admin, for their own work.", `addMemory listMemories saveProfile listProfiles proposeProfile diffProfile listCases
		listEvaluations listModels getUsage listConnections getConnection beginConsent connect disconnect getGmail beginGmailConsent connectGmail
		disconnectGmail listLogins saveLogin deleteLogin createGrant previewGrant listGrants listRoutines previewRun resumeRuns
		retryRuns listProfileUsage`},
	{"An admin of the tenant.", `listWebhooks testWebhook addPerson changePerson removePerson replaceToken setPolicy previewPolicy getImpact`},
	{"An admin of the server's first tenant.", `createTenant listTenants`},
	{"The record's owner, the agent token that made it, and any admin, approver or viewer of the tenant.", `listFiles getFile getAttachment getEvidence
		listEvents getProposal getQuestion getWorkItem listRevisions getDocument getRun listSteps getLive listCalls getCall getPicture getRunReport
		getUnmailedRows reviewSheets`},
	{"The record's owner, or the agent token that made it.", `claimProposal reportProposal startRun finishRun submitCall withdrawCall`},
	{"The record's owner, and no agent token.", `getMemory correctMemory deleteMemory suggestMemory getProfile listAdmissions rollBackProfile saveCase getCase
		deleteCase startEvaluation getEvaluation cancelEvaluation reinstateToken editProposal getEditChoices draftProposal dismissProposal
		proposeAgain undoProposal answerQuestion suggestGrant getGrant reinstateGrant revokeGrant createRoutine previewRoutine getRoutine
		pauseRoutine resumeRoutine revokeRoutine reviseWorkItem getRerun assureRun advanceRun resumeRun retryRun steerRun followUpRun ownSheet
		eraseRun eraseWorkItem`},
	{"The record's owner, or an approver or an admin to whom the rules give it.", `approveProposal rejectProposal getSituation`},
	{"The record's owner, or an admin of the tenant.", `settleProposal lookForProposal pauseRun`},
	{"The record's owner, the agent token that made it, or an admin of the tenant.", `cancelRun`},
	{"The record's owner, or any agent token of theirs that has the tool.", `getKeyedCall`},
	{"The person whose token it is.", `revokeToken`},
}

// remarks has what a caller must know of an operation, beyond its summary and its types.
var remarks = []struct{ operation, text string }{
	{"createWorkItem", "A document has either text or content_base64."},
	{"reviseWorkItem", "A revision that gives no documents or acceptance rules keeps those of the one before."},
	{"previewRun", "Each setting comes from settings, or else the profile, or else the Work Item's last run."},
	{"startRun", "A run that could never work is refused: an agent with no model, an unknown tool, an old revision or a deadline in the past."},
	{"listRuns", "Trials are left out, unless evaluation_id is given."},
	{"getLive", "It is the one read that needs a worker. While a model's turn is in flight, text has what it has written so far."},
	{"assureRun", "The same facts give the same verdict. An ordinary run needs none."},
	{"advanceRun", "It takes the newest verdict on the run, if that passed and is still current, and acts on nothing. One verdict advances once."},
	{"pauseRun", "Work in flight finishes, and clocks keep running. Its descendants are paused with it."},
	{"cancelRun", "Once it has replied, nothing new is claimed. An action that was claimed already runs its course, and is recorded."},
	{"resumeRuns", "One that is refused has its own error in the reply, and does not stop the rest."},
	{"retryRuns", "One that is refused has its own error in the reply, and does not stop the rest."},
	{"steerRun", "It also wakes an agent that was waiting for approvals."},
	{"followUpRun", "The run must have ended or been superseded. The new one has the same contract, and the old one's context unless it is fresh."},
	{"finishRun", "An answer that breaks the run's output schema or an acceptance rule gives 422."},
	{"submitCall", "A tool that does not exist, or bad arguments, give 422 and record nothing. A paused or ended run gives 409."},
	{"startCall", "The run ends with its call. It is not for the tools whose keys hold within one run."},
	{"withdrawCall", "The call is then denied as withdrawn, even if it was approved. If arguments are given, they must be the call's."},
	{"getPicture", "These are the bytes that the model was given."},
	{"getRunReport", "It includes the run's descendants, and outlasts an erasure."},
	{"getUnmailedRows", "The list appears once none of the run's scripts is open, and includes the merges of its children."},
	{"ownSheet", "Its addresses and links then count as yours in this run and its children. Nothing is approved, and it cannot be taken back."},
	{"listProfileUsage", "It covers roots that have ended, and no trials."},
	{"eraseRun", "It cannot be undone, and asking again is harmless. It gives 409 while a run that it would take is open, or has an action under way or " +
		"an unknown outcome."},
	{"eraseWorkItem", "It is refused for the same reasons as eraseRun."},
	{"getEvidence", "A bundle holds all that its run read, so share it as you would that mail."},
	{"listAudit", "An owner gets the decisions in their own runs, and their own changes. Any other role gets the whole tenant. A tool or a name that is " +
		"not known is an error."},
	{"getAuditArchive", "It holds more than its rows: the evidence bundle of each run in them, and the chain of changes."},
	{"listSearchResults", "A task must have all the words. A phrase goes in double quotes, and no other character is an operator. Case and accents are ignored. It " +
		"does not read the contents of files, the mailbox or any tool's result."},
	{"approveProposal", "If the rules ask for more people, the proposal stays pending until the last yes. With a grant, both are given or neither."},
	{"rejectProposal", "It also withdraws an approved action that has not been claimed, such as a scheduled mail."},
	{"decideProposals", "Each is decided apart: one that is refused has its own error in the reply, and does not stop the rest."},
	{"editProposal", "The new one is checked again, and needs its own approval. If it fails Assurance, the old one stays as it was."},
	{"getSituation", "It is read from the mail account, and is not stored. Someone other than the owner can read it until the proposal is claimed or closed."},
	{"draftProposal", "The request counts as the draft's approval, unless a rule wants another approver or the draft would differ from the mail."},
	{"settleProposal", "The answer goes on record, and nothing is done again."},
	{"settleProposals", "One that is refused has its own error in the reply, and does not stop the rest."},
	{"lookForProposal", "If the look does not get through in time, the answer is 503 and it goes on by itself."},
	{"proposeAgain", "It is for an action that was approved and did not happen. The new proposal needs its own approval, and no grant covers it."},
	{"claimProposal", "Only one claim succeeds. After already_claimed, read the call and wait for its outcome."},
	{"reportProposal", "With no report in the tool's report_within, the outcome becomes unknown. A late report still counts."},
	{"undoProposal", "That call is judged and approved like any other."},
	{"createGrant", "It covers no proposal that waits already. A recipient field that its condition does not mention must be empty."},
	{"revokeGrant", "What it approved and nobody has claimed waits for its owner again."},
	{"createRoutine", "Every setting is fixed when it is made. To change one, make another that replaces it."},
	{"resumeRoutine", "It does not make up for the times in between. If a revision is given, it must be the Work Item's newest."},
	{"revokeRoutine", "The runs that it has started are left as they are."},
	{"correctMemory", "A retention counts from now. A working note cannot be corrected."},
	{"deleteMemory", "The reply is the entry as it was."},
	{"rollBackProfile", "With no version, it goes to the one that the current one replaced."},
	{"diffProfile", "A candidate is one of proposal_id, stored and profile."},
	{"saveCase", "It cannot be a trial, an erased run, a run for one call, or a follow-up that carried context."},
	{"startEvaluation", "Nothing is sent. An owner can have one evaluation running."},
	{"saveLogin", "It is for one origin, which must be HTTPS or on this machine."},
	{"connect", "The id is a provider, and the body has the fields that getConnection lists for it. A person has one mail account, so a new " +
		"one replaces the old.\n\nFor imap, address and password are enough if the provider's servers are known. The username defaults to the " +
		"address, IMAP to port 993 with tls, and SMTP to port 587 with starttls. The security none is allowed only on loopback."},
	{"connectGmail", "A refresh token must be for the config's own OAuth client."},
	{"listWebhooks", "Only the host of each address is shown."},
	{"createToken", "Its secret is in this reply alone. Only an owner or an admin can make an agent token."},
	{"revokeToken", "Nobody can revoke their last personal token, unless they can sign in at an identity provider. Revoking an agent token revokes the " +
		"grants that it holds, and leaves its proposals to its owner."},
	{"addPerson", "A name is up to 100 letters, digits, spaces and .@+'_- and is kept in lower case. " +
		"One who has no address gets a token, which is in this reply alone. A new person may not send mail unless may_send says so."},
	{"changePerson", "Anyone may set their own time_zone, display_name, signature and aliases. A person who becomes an approver or a viewer loses their open " +
		"runs, routines, grants and mail account."},
	{"removePerson", "Their records stay, and their name is not given out again. A tenant's last admin cannot be removed."},
	{"createTenant", "A tenant cannot be renamed or removed."},
	{"setPolicy", "The config's rules still apply, and a call must pass both sets."},
}

// describeOperation gives an operation its remark, and says who may call it.
func describeOperation(_ *huma.OpenAPI, op *huma.Operation) {
	for _, remark := range remarks {
		if remark.operation == op.OperationID {
			op.Description = remark.text + "\n\n"
		}
	}
	for _, group := range callers {
		if slices.Contains(strings.Fields(group.operations), op.OperationID) {
			op.Description += "Who may call it: " + group.who
		}
	}
}
