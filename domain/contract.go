package domain

import (
	"encoding/json"
	"time"
)

// Contract is what a run was admitted under, with every default filled in. It never changes.
type Contract struct {
	Version       int            `json:"version"`
	RequestID     string         `json:"request_id"`
	CorrelationID string         `json:"correlation_id"`
	Actor         Actor          `json:"actor"`
	TenantID      TenantID       `json:"tenant_id"`
	Profile       ProfileVersion `json:"profile,omitzero"`
	Conditions
	Tools         []ToolName       `json:"tools" nullable:"false"`
	ToolsChosen   bool             `json:"tools_chosen,omitempty" doc:"They are not those that its profile, or the server, would have given it."`
	Budget        Budget           `json:"budget" doc:"As admitted. The run's own shows any raise."`
	Deadline      time.Time        `json:"deadline"`
	Acceptance    []AcceptanceRule `json:"acceptance,omitempty" doc:"From the Work Item's revision."`
	Follows       RunID            `json:"follows,omitempty" doc:"The run of which this is a follow-up."`
	Carried       bool             `json:"carried,omitempty" doc:"It began with the context of the run that it follows."`
	Delegation    Delegation       `json:"delegation,omitzero" doc:"Set on a child."`
	Undoes        ProposalID       `json:"undoes,omitempty" doc:"The proposal that the run's one call undoes."`
	ProposesAgain ProposalID       `json:"proposes_again,omitempty" doc:"The proposal that was not carried out, and that the run's one call proposes again, or keeps as a draft."`
	SingleCall    bool             `json:"single_call,omitempty" doc:"The run was started for one call, and ends with it."`
	Routine       Occurrence       `json:"routine,omitzero" doc:"Set on a run that a routine started."`
	Trial         Trial            `json:"trial,omitzero" doc:"Set on the runs of an evaluation, and on their children."`
}

// ContractVersion is the version of the contract's fields and their meaning.
const ContractVersion = 1

// AnswerChecks counts the checks that an answer must pass.
func (c Contract) AnswerChecks() int {
	if c.OutputSchema != nil {
		return len(c.Acceptance) + 1
	}
	return len(c.Acceptance)
}

// AcceptanceRule is a condition in CEL that a run's answer must satisfy.
type AcceptanceRule struct {
	Require string `json:"require" doc:"CEL over answer (text), output (the answer as JSON) and executed (the number of actions carried out)."`
	Message string `json:"message,omitempty" doc:"What the agent is told if it does not hold."`
}

// ProfileVersion names one version of a profile.
type ProfileVersion struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
}

// Conditions are the parts of a contract that a request or a profile can set, beside its tools and limits.
//
// A field that is added here passes through profiles, reruns, trials and children by itself, and its enum tag is enforced.
// What it needs written by hand, such as a flag and a place on the form, is asked for by the tests named TestEverySetting….
type Conditions struct {
	TaskType       string           `json:"task_type,omitempty" doc:"A label by which rules and lists can pick runs out. Default: general."`
	Risk           Risk             `json:"risk,omitempty" enum:"low,normal,high" doc:"A high risk makes the approval policy strict, and shortens the life of a proposal. Default: normal."`
	Classification Classification   `json:"classification,omitempty" enum:"public,internal,confidential,restricted" doc:"Only a model whose own classification is at least as high is used. Default: internal."`
	Models         ModelConstraints `json:"models,omitzero" doc:"Which models the run may use, and in what order."`
	Context        ContextPolicy    `json:"context,omitzero"`
	Memory         MemoryPolicy     `json:"memory,omitempty" enum:"carry,none" doc:"With none, the run recalls and proposes no lasting memory, and no follow-up can carry its context. Default: carry."`
	ApprovalPolicy ApprovalPolicy   `json:"approval_policy,omitempty" enum:"standard,strict" doc:"The standard policy warns of a recipient or link that the owner did not give, and the strict one denies it. Default: standard; strict if the risk is high."`
	Escalation     Escalation       `json:"escalation,omitempty" enum:"inbox,fail_closed" doc:"What becomes of a child's call that needs the owner. Default: inbox."`
	OutputSchema   json.RawMessage  `json:"output_schema,omitempty" doc:"A JSON Schema, with no outside references, that the answer must satisfy. Only the owner can set it."`
	Retention      Duration         `json:"retention,omitempty" doc:"How long after its end the run's content is kept. Only the owner can set it. Default: for good."`
}

// Risk says how much harm a run's mistakes could do.
type Risk string

// A high risk makes the approval policy strict, and gives a proposal a day at most. A normal one gives it 30 days at most.
const (
	RiskLow    Risk = "low"
	RiskNormal Risk = "normal"
	RiskHigh   Risk = "high"
)

const (
	// highRiskWait is the longest that a proposal of a high-risk run waits.
	highRiskWait = Duration(Day)
	// normalRiskWait is the longest that a proposal waits at normal risk.
	normalRiskWait = Duration(30 * Day)
)

// LongestWait is how long a proposal may stay open in a run of this risk.
func (r Risk) LongestWait() Duration {
	switch r {
	case RiskHigh:
		return highRiskWait
	case RiskNormal:
		return normalRiskWait
	default:
		return Duration(MaxDuration)
	}
}

// ApprovalPolicy says what becomes of a proposal with a recipient or link that the owner did not give.
type ApprovalPolicy string

// The standard policy warns of it. The strict one denies it.
const (
	ApprovalStandard ApprovalPolicy = "standard"
	ApprovalStrict   ApprovalPolicy = "strict"
)

// MemoryPolicy says whether what a run has read may outlive it in another run's context.
type MemoryPolicy string

// Under none a run recalls no lasting memory and writes none, and no later run can carry its context.
const (
	MemoryCarry MemoryPolicy = "carry"
	MemoryNone  MemoryPolicy = "none"
)

// Preference orders the models that a contract allows.
type Preference string

// The order in which they are listed, or the cheapest first.
const (
	PreferListed   Preference = "listed"
	PreferCheapest Preference = "cheapest"
)

// ModelConstraints say which models a run may use. What is left out does not constrain.
type ModelConstraints struct {
	Allow            []string   `json:"allow,omitempty" maxItems:"100" doc:"Names, in the order to try them."`
	Regions          []string   `json:"regions,omitempty" maxItems:"100" doc:"A model must be in one of these."`
	Capabilities     []string   `json:"capabilities,omitempty" maxItems:"100" doc:"A model must have them all."`
	MinContextTokens int        `json:"min_context_tokens,omitempty" minimum:"1" doc:"A model must have a window this large."`
	MaxPrice         USD        `json:"max_price,omitempty" minimum:"0" doc:"The most that a million tokens, in or out, may cost."`
	Prefer           Preference `json:"prefer,omitempty" enum:"listed,cheapest" doc:"Default: listed."`
}

// ContextPolicy bounds what each model call is sent.
type ContextPolicy struct {
	MaxTokens int `json:"max_tokens,omitempty" minimum:"2048" doc:"Default: the model's window."`
}

// MinContextTokens is the smallest window, in tokens, that can hold the agent's instructions and tools.
const MinContextTokens = 2048

// Escalation says what becomes of a child's call that needs the owner.
type Escalation string

// It reaches the inbox, or is denied unless a grant covers it.
const (
	EscalateToOwner Escalation = "inbox"
	FailClosed      Escalation = "fail_closed"
)
