package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/fakeoidc"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// What a release's archive holds for each database, beside a copy of the data folder.
const (
	frozenFolder   = "data"
	frozenDump     = "records.dump"
	frozenScene    = "scene.json"
	frozenReplies  = "replies.json"
	frozenEvidence = "evidence.json"
	frozenAudit    = "audit.zip"
	frozenBackup   = "backup.tgz"
)

// role is the part that a run plays in a scene. Released scenes hold these words, so they never change.
type role string

const (
	finishedRun  role = "finished"
	erasedRun    role = "erased"
	approvalRun  role = "approval"
	questionRun  role = "question"
	parentRun    role = "parent"
	childRun     role = "child"
	scriptRun    role = "script"
	pausedRun    role = "paused"
	governedRun  role = "governed"
	scheduledRun role = "scheduled"
	formRun      role = "form"
)

// scene is what a later test must know of a release's records. Only add to it.
type scene struct {
	StoppedAt time.Time `json:"stopped_at"`
	// Fakes names what was at each address in the config.
	Fakes map[string]string     `json:"fakes"`
	Runs  map[role]domain.RunID `json:"runs"`
	// Workflows has Temporal's own id for each open run's first execution.
	Workflows    map[role]string   `json:"workflows"`
	Tokens       map[string]string `json:"tokens"`
	RevokedToken string            `json:"revoked_token"`
	Session      fields            `json:"session"`
	RefreshToken string            `json:"refresh_token"`
	PublicKey    string            `json:"public_key"`
	// Undelivered is the id of a webhook's message that its receiver had refused.
	Undelivered string            `json:"undelivered"`
	KeyedItem   domain.WorkItemID `json:"keyed_item"`
	Tools       *toolScene        `json:"tools,omitempty"`
}

func (s scene) run(part role) domain.Run { return domain.Run{ID: s.Runs[part]} }

// stage is a site with every kind of fake around it.
type stage struct {
	federated
	hook *receiver
	// thinking holds up one model's reply until it is closed.
	thinking chan struct{}
}

func planStage(t *testing.T, database storetest.Database) stage {
	provider, hook, thinking := fakeoidc.New(t), newReceiver(t, 200), make(chan struct{})
	parts := cast{
		"Think":    {{Text: "Let me think.", Hold: thinking}},
		"Delegate": {delegates(child("Write", domain.ToolMailSend)), says("Delegated.")},
		"Write":    {sends(note("From a child")), says("Drafted.")},
	}
	s := planSite(t, setup{database: database, gmail: true,
		env: []string{"ID_SECRET=" + fakeoidc.ClientSecret, "HOOK_SECRET=whsec_" + signingKey, "PATH=" + os.Getenv("PATH")},
		config: fmt.Sprintf("oidc: {issuer: %q, client_id: %s, client_secret_env: ID_SECRET}\nwebhooks: [{name: phone, url: %q, secret_env: HOOK_SECRET}]\nweb_fetch: {allowed_networks: [127.0.0.1]}\n%s",
			provider.URL, fakeoidc.ClientID, hook.url, shopTools(t)+tipTool),
		script: func(ctx context.Context, request fakemodel.Request) fakemodel.Reply {
			switch partOf(request) {
			case "Ask":
				return askingScript(request)
			case "Reply":
				return invoiceScript(ctx, request)
			default:
				return parts.play(ctx, request)
			}
		}})
	return stage{federated{s, provider}, hook, thinking}
}

// askingScript writes a mail from what it read before its question, so it needs the whole transcript.
func askingScript(request fakemodel.Request) fakemodel.Reply {
	switch seen := reports(request); request.Turn() {
	case 0:
		return fakemodel.Calls(fakemodel.Use(domain.ToolDocumentRead, fields{"name": "notes.md"}))
	case 1:
		return fakemodel.Calls(fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: "When will you pay?"}))
	case 2:
		return sends(note(seen[0].Result.Text + " " + seen[1].Result.Answer))
	default:
		return says("Done.")
	}
}

var loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// fakes returns the address of each, by name.
func (s stage) fakes() map[string]string {
	at := loopbackAddress.FindString
	return map[string]string{"model": at(s.model.URL), "gmail": at(s.gmail.APIURL), "oidc": at(s.provider.URL), "webhook": at(s.hook.url)}
}

// keyedItem makes a Work Item under an Idempotency-Key.
func (s *site) keyedItem() domain.WorkItemID {
	return must(s.api.Once("once").CreateWorkItem(s.t.Context(), domain.WorkItemRequest{Title: "Once", Instructions: "Only once."}))(s.t).ID
}

func (s *site) answerQuestion(run domain.Run, answer string) {
	s.t.Helper()
	s.await(run, domain.RunWaiting, domain.WaitQuestion)
	question := must(s.api.ListQuestions(s.t.Context(), domain.QuestionFilter{RunID: run.ID}).All())(s.t)[0]
	must(s.api.AnswerQuestion(s.t.Context(), question.ID, domain.AnswerRequest{Answer: answer}))(s.t)
}

// approveNext waits for a run's one pending proposal, and has it carried out.
func (s *site) approveNext(run domain.Run) {
	s.t.Helper()
	s.until(run.ID, func() bool { return len(s.pending(run)) == 1 })
	proposal := s.pending(run)[0]
	s.approve(proposal)
	s.outcome(proposal, domain.ProposalExecuted)
}
