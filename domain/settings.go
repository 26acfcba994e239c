package domain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain/internal/list"
)

// DefaultTimeout is the default life of a run and of a proposal.
const DefaultTimeout = Duration(7 * Day)

// RunRequest starts a run. What it leaves out comes from its profile, and then from the defaults.
type RunRequest struct {
	WorkItemID      WorkItemID `json:"work_item_id"`
	Revision        int        `json:"revision,omitempty" minimum:"1" doc:"Must be the newest, which is the default."`
	Driver          Driver     `json:"driver" enum:"agent,external" doc:"Who supplies its calls: the built-in agent, or your own program."`
	ContractVersion int        `json:"contract_version,omitempty" doc:"The version that the caller expects. Default: the server's."`
	RequestID       string     `json:"request_id,omitempty" doc:"The caller's own name for this request. Default: the run's id."`
	CorrelationID   string     `json:"correlation_id,omitempty" doc:"Shared by related runs; a follow-up inherits it. Default: the request id."`
	Profile         string     `json:"profile,omitempty" doc:"The profile that gives its instructions, and the defaults for what this request leaves out."`
	ProfileVersion  int        `json:"profile_version,omitempty" minimum:"1" doc:"One that has been admitted. Default: the current one."`
	Tools           []ToolName `json:"tools,omitzero" doc:"Default: every tool that the caller may use, but for profile_propose."`
	Budget          Budget     `json:"budget,omitzero" doc:"What it leaves out comes from the profile, the agent token or the server's defaults. A spent budget stops new steps, and never an approved action."`
	Timeout         Duration   `json:"timeout,omitempty" doc:"Default: 7d."`
	Deadline        time.Time  `json:"deadline,omitzero" doc:"The run's end as a moment, in place of timeout."`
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

// Defaults are the settings of a run: all that a request can choose, and that a profile can give a request which leaves it out.
// A setting is one value at any depth, such as risk, budget.steps or models.regions. It is left out if it is zero.
// An empty list that is not nil is a choice.
type Defaults struct {
	Tools           []ToolName `json:"tools,omitzero"`
	Budget          Budget     `json:"budget,omitzero"`
	Timeout         Duration   `json:"timeout,omitempty"`
	ApprovalTimeout Duration   `json:"approval_timeout,omitempty"`
	Conditions
}

// Settings returns what the run was admitted under.
func (r Run) Settings() Defaults {
	return Defaults{Tools: r.Tools, Budget: r.Contract.Budget, Timeout: r.Lifetime(), ApprovalTimeout: r.ApprovalTimeout, Conditions: r.Contract.Conditions}
}

// Settings returns the parts of a request that a profile could also give.
func (r RunRequest) Settings() Defaults {
	return Defaults{Tools: r.Tools, Budget: r.Budget, Timeout: r.Timeout, ApprovalTimeout: r.ApprovalTimeout, Conditions: r.Conditions}
}

// With returns the request with other settings.
func (r RunRequest) With(d Defaults) RunRequest {
	r.Tools, r.Budget, r.Timeout, r.ApprovalTimeout, r.Conditions = d.Tools, d.Budget, d.Timeout, d.ApprovalTimeout, d.Conditions
	return r
}

// Request returns the request for a run of the built-in agent with these settings.
func (d Defaults) Request() RunRequest { return RunRequest{Driver: DriverAgent}.With(d) }

// Or takes each setting that d leaves out from the fallback.
func (d Defaults) Or(fallback Defaults) Defaults {
	if d.Risk == RiskHigh { // An inherited standard policy would clash with it.
		d.ApprovalPolicy = cmp.Or(d.ApprovalPolicy, ApprovalStrict)
	}
	for _, setting := range settings {
		if ours := setting.in(&d); ours.IsZero() {
			ours.Set(setting.in(&fallback))
		}
	}
	return d
}

// Without leaves out each setting that is the same in the other. The order of the tools does not count.
func (d Defaults) Without(other Defaults) Defaults {
	if other.Tools != nil && maps.Equal(list.Set(d.Tools), list.Set(other.Tools)) {
		d.Tools = nil
	}
	for _, setting := range settings {
		if ours, theirs := setting.in(&d), setting.in(&other); !theirs.IsZero() && sameJSON(ours.Interface(), theirs.Interface()) {
			ours.SetZero()
		}
	}
	return d
}

func sameJSON(a, b any) bool {
	first, firstErr := Canonical(a)
	second, secondErr := Canonical(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// CheckEnums refuses a setting whose word is not among those in its enum tag.
func (d Defaults) CheckEnums() error {
	for _, setting := range settings {
		if value := setting.in(&d); setting.enum != "" && !value.IsZero() {
			if err := CheckOneOf(setting.name, value.String(), strings.Split(setting.enum, ",")...); err != nil {
				return err
			}
		}
	}
	return nil
}

// setting says where in Defaults one setting is.
type setting struct {
	name, enum string
	index      []int
}

func (s setting) in(d *Defaults) reflect.Value {
	return reflect.ValueOf(d).Elem().FieldByIndex(s.index)
}

// settings is read from the type, so that no list of fields has to be kept up to date.
var settings = settingsOf(reflect.TypeFor[Defaults](), setting{})

func settingsOf(group reflect.Type, at setting) (all []setting) {
	for field := range group.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		found := setting{strings.Trim(at.name+"."+name, "."), field.Tag.Get("enum"), slices.Concat(at.index, field.Index)}
		if field.Type.Kind() == reflect.Struct {
			all = append(all, settingsOf(field.Type, found)...)
		} else {
			all = append(all, found)
		}
	}
	return all
}
