// Package contracttest runs a test once for each setting of a run. It finds the settings by reflection,
// so a field that is added to domain.Conditions fails the test of each place that has forgotten it.
package contracttest

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// Setting is one value in domain.Defaults, at any depth.
type Setting struct {
	// Name is its path in JSON, such as models.regions.
	Name string
	// Sample has this setting alone, at a value that is valid and is not its default.
	Sample domain.Defaults
	// Text is that value as a person would type it.
	Text string

	index []int
}

// In returns the setting's value in other settings.
func (s Setting) In(d domain.Defaults) any {
	return reflect.ValueOf(d).FieldByIndex(s.index).Interface()
}

// Want returns the sample value.
func (s Setting) Want() any { return s.In(s.Sample) }

// Emptied returns the sample with an empty list, if the setting is a list of words.
func (s Setting) Emptied() (emptied domain.Defaults, isList bool) {
	value := reflect.ValueOf(&emptied).Elem().FieldByIndex(s.index)
	if isList = value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.String; isList {
		value.Set(reflect.MakeSlice(value.Type(), 0, 0))
	}
	return emptied, isList
}

// Except names the settings that a test leaves out on purpose, each with the reason.
type Except map[string]string

// Each runs a subtest for every setting that is not excepted.
func Each(t *testing.T, except Except, test func(*testing.T, Setting)) {
	t.Helper()
	unused := maps.Clone(except)
	for _, setting := range settingsOf(t, reflect.TypeFor[domain.Defaults](), Setting{}) {
		if delete(unused, setting.Name); except[setting.Name] == "" {
			t.Run(setting.Name, func(t *testing.T) { test(t, setting) })
		}
	}
	require.Empty(t, unused, "these exceptions name no setting")
}

func settingsOf(t *testing.T, group reflect.Type, at Setting) (all []Setting) {
	for field := range group.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		setting := Setting{Name: strings.Trim(at.Name+"."+name, "."), index: slices.Concat(at.index, field.Index)}
		if field.Type.Kind() == reflect.Struct {
			all = append(all, settingsOf(t, field.Type, setting)...)
			continue
		}
		sample := sampleJSON(field)
		value := reflect.ValueOf(&setting.Sample).Elem().FieldByIndex(setting.index)
		require.NoError(t, json.Unmarshal([]byte(sample), value.Addr().Interface()), "sampleJSON needs a case for %s", setting.Name)
		setting.Text = strings.Trim(sample, `["]`)
		all = append(all, setting)
	}
	return all
}

// sampleJSON takes an enum's last word, so an enum should not list its default last.
func sampleJSON(field reflect.StructField) string {
	switch enum := field.Tag.Get("enum"); {
	case enum != "":
		return `"` + enum[strings.LastIndex(enum, ",")+1:] + `"`
	case field.Type == reflect.TypeFor[domain.Duration]():
		return `"3h"`
	case field.Type == reflect.TypeFor[json.RawMessage]():
		return `{"type":"object"}`
	case field.Type == reflect.TypeFor[[]domain.ToolName]():
		return `["mail_read"]`
	case field.Type.Kind() == reflect.Slice:
		return `["sample"]`
	case field.Type.Kind() == reflect.String:
		return `"sample"`
	case field.Type.Kind() == reflect.Bool:
		return "true"
	default:
		return "4096"
	}
}
