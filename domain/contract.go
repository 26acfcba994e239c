package domain

import (
	"encoding/json"
	"slices"
	"time"
)

// ContractVersion is the version of the contract's fields and their meaning.
const ContractVersion = 1

// Risk says how much harm a run's mistakes could do.
type Risk string

// A high risk makes the approval policy strict, and gives a proposal a day at most. A normal one gives it 30 days at most.
const (
	RiskLow    Risk = "low"
	RiskNormal Risk = "normal"
	RiskHigh   Risk = "high"
)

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
	Regions          []string   `json:"regions,omitempty" maxItems:"100"`
	Capabilities     []string   `json:"capabilities,omitempty" maxItems:"100" doc:"A model must have them all."`
	MinContextTokens int        `json:"min_context_tokens,omitempty" minimum:"1"`
	MaxPrice         USD        `json:"max_price,omitempty" minimum:"0" doc:"The most that a million tokens, in or out, may cost."`
	Prefer           Preference `json:"prefer,omitempty" enum:"listed,cheapest" doc:"Default: listed."`
}

// ContextPolicy bounds what each model call is sent.
type ContextPolicy struct {
	MaxTokens int `json:"max_tokens,omitempty" minimum:"2048" doc:"Default: the model's window."`
}

// Conditions are the parts of a contract that a request or a profile can set, beside its tools and limits.
//
// A field that is added here passes through profiles, reruns, trials and children by itself, and its enum tag is enforced.
// What it needs written by hand, such as a flag and a place on the form, is asked for by the tests named TestEverySetting….
type Conditions struct {
	TaskType       string           `json:"task_type,omitempty" doc:"A label by which rules and lists can pick runs out. Default: general."`
	Risk           Risk             `json:"risk,omitempty" enum:"low,normal,high" doc:"Default: normal."`
	Classification Classification   `json:"classification,omitempty" enum:"public,internal,confidential,restricted" doc:"Default: internal."`
	Models         ModelConstraints `json:"models,omitzero"`
	Context        ContextPolicy    `json:"context,omitzero"`
	Memory         MemoryPolicy     `json:"memory,omitempty" enum:"carry,none" doc:"Default: carry."`
	ApprovalPolicy ApprovalPolicy   `json:"approval_policy,omitempty" enum:"standard,strict" doc:"Default: standard; strict if the risk is high."`
	Escalation     Escalation       `json:"escalation,omitempty" enum:"inbox,fail_closed" doc:"What becomes of a child's call that needs the owner. Default: inbox."`
	OutputSchema   json.RawMessage  `json:"output_schema,omitempty" doc:"A JSON Schema that the answer must satisfy."`
	Retention      Duration         `json:"retention,omitempty" doc:"How long after its end the run's content is kept. Default: for good."`
}

// ProfileVersion names one version of a profile.
type ProfileVersion struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
}

// Contract is what a run was admitted under, with every default filled in. It never changes.
type Contract struct {
	Version       int            `json:"version"`
	RequestID     string         `json:"request_id"`
	CorrelationID string         `json:"correlation_id"`
	Actor         Actor          `json:"actor"`
	TenantID      TenantID       `json:"tenant_id"`
	Profile       ProfileVersion `json:"profile,omitzero"`
	Conditions
	Tools       []ToolName       `json:"tools" nullable:"false"`
	ToolsChosen bool             `json:"tools_chosen,omitempty" doc:"They are not those that its profile, or the server, would have given it."`
	Budget      Budget           `json:"budget" doc:"As admitted. The run's own shows any raise."`
	Deadline    time.Time        `json:"deadline"`
	Acceptance  []AcceptanceRule `json:"acceptance,omitempty" doc:"From the Work Item's revision."`
	// Follows is the run of which this is a follow-up, and Carried whether it began with that run's context.
	Follows       RunID      `json:"follows,omitempty"`
	Carried       bool       `json:"carried,omitempty"`
	Delegation    Delegation `json:"delegation,omitzero" doc:"Set on a child."`
	Undoes        ProposalID `json:"undoes,omitempty" doc:"The proposal that the run's one call undoes."`
	ProposesAgain ProposalID `json:"proposes_again,omitempty" doc:"The proposal that was not carried out, and that the run's one call proposes again."`
	SingleCall    bool       `json:"single_call,omitempty" doc:"The run was started for one call, and ends with it."`
	Trial         Trial      `json:"trial,omitzero" doc:"Set on the runs of an evaluation, and on their children."`
}

// MinContextTokens is the smallest window that can hold the agent's instructions and tools.
const MinContextTokens = 2048

// LongestWait is how long a proposal may stay open in a run of this risk.
func (r Risk) LongestWait() Duration {
	switch r {
	case RiskHigh:
		return Duration(Day)
	case RiskNormal:
		return Duration(30 * Day)
	default:
		return Duration(MaxDuration)
	}
}

// CheckOneOf refuses a word that is not among those allowed.
func CheckOneOf[Word ~string](field string, word Word, allowed ...Word) error {
	if !slices.Contains(allowed, word) {
		return Invalidf(field, "must be one of %v", allowed)
	}
	return nil
}

// DefaultTimeout is the default life of a run and of a proposal.
const DefaultTimeout = Duration(7 * Day)

// RunRequest starts a run. What it leaves out comes from its profile, and then from the defaults.
type RunRequest struct {
	WorkItemID      WorkItemID `json:"work_item_id"`
	Revision        int        `json:"revision,omitempty" minimum:"1" doc:"Must be the newest, which is the default."`
	Driver          Driver     `json:"driver" enum:"agent,external"`
	ContractVersion int        `json:"contract_version,omitempty" doc:"The version that the caller expects. Default: the server's."`
	RequestID       string     `json:"request_id,omitempty" doc:"The caller's own name for this request. Default: the run's id."`
	CorrelationID   string     `json:"correlation_id,omitempty" doc:"Shared by related runs; a follow-up inherits it. Default: the request id."`
	Profile         string     `json:"profile,omitempty"`
	ProfileVersion  int        `json:"profile_version,omitempty" minimum:"1" doc:"One that has been admitted. Default: the current one."`
	Tools           []ToolName `json:"tools,omitzero" doc:"Default: every tool that the caller may use, but for profile_propose."`
	Budget          Budget     `json:"budget,omitzero"`
	Timeout         Duration   `json:"timeout,omitempty" doc:"Default: 7d."`
	Deadline        time.Time  `json:"deadline,omitzero"`
	ApprovalTimeout Duration   `json:"approval_timeout,omitempty" doc:"How long a proposal stays open. Default: 7d. It is cut to 30d at normal risk, and 1d at high."`
	SingleCall      bool       `json:"single_call,omitempty" doc:"An external run that takes one call, and ends by itself once that has an outcome."`
	Conditions

	// ProfileTools are those of the profile that has been applied. Only the server sets them.
	ProfileTools []ToolName `json:"-"`
}

// RunChoices are what a person has chosen for a run of the built-in agent. The server works out the whole request from them.
type RunChoices struct {
	WorkItemID     WorkItemID `json:"work_item_id,omitempty" doc:"A Work Item to run again. Its last run gives what neither the settings nor the profile do."`
	Profile        string     `json:"profile,omitempty" doc:"Default: the last run's."`
	ProfileVersion int        `json:"profile_version,omitempty" minimum:"1" doc:"Default: the current one."`
	RequestID      string     `json:"request_id,omitempty"`
	CorrelationID  string     `json:"correlation_id,omitempty" doc:"Default: the last run's."`
	Settings       Defaults   `json:"settings,omitzero"`
	// WholeForm is set if the choices are a whole form that was filled in from the last run, and not only the changes to it.
	// What is empty was then cleared on purpose.
	WholeForm bool `json:"-"`
}

// MarshalJSON sends a list that is empty and not nil, which clears the last run's. ModelConstraints would leave it out.
func (c RunChoices) MarshalJSON() ([]byte, error) {
	type plain RunChoices
	var body struct {
		plain
		Settings struct {
			Defaults
			Models struct {
				ModelConstraints
				Allow        []string `json:"allow,omitzero"`
				Regions      []string `json:"regions,omitzero"`
				Capabilities []string `json:"capabilities,omitzero"`
			} `json:"models,omitzero"`
		} `json:"settings,omitzero"`
	}
	given, sent := c.Settings.Models, &body.Settings.Models
	body.plain, body.Settings.Defaults, sent.ModelConstraints = plain(c), c.Settings, given
	sent.Allow, sent.Regions, sent.Capabilities = given.Allow, given.Regions, given.Capabilities
	return json.Marshal(body)
}

// After keeps to microseconds, so that a time hashes the same once it has been stored.
func After(now time.Time, span Duration) time.Time {
	return now.Add(time.Duration(span)).Truncate(time.Microsecond)
}

// Escalation says what becomes of a child's call that needs the owner.
type Escalation string

// It reaches the inbox, or is denied unless a grant covers it.
const (
	EscalateToOwner Escalation = "inbox"
	FailClosed      Escalation = "fail_closed"
)
