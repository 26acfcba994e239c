package domain

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain/internal/list"
)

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
