package display_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func viewOf(fields ...domain.ViewField) *domain.View { return &domain.View{Fields: fields} }

// shownValues returns what a Content has of each argument.
func shownValues(content display.Content) map[string]string {
	values := map[string]string{}
	fields := slices.Concat(content.Addresses, content.Details)
	for _, single := range []*display.Field{content.Title, content.Body} {
		if single != nil {
			fields = append(fields, *single)
		}
	}
	for _, field := range fields {
		values[field.Argument] += string(field.Value)
	}
	return values
}

func TestNoViewHidesAnArgument(t *testing.T) {
	t.Parallel()
	kinds := append([]domain.FieldKind{"unheard of"}, domain.FieldKinds...)
	for _, value := range []string{`"text"`, `"two\nlines"`, `0`, `false`, `["a"]`, `["a",1]`, `[null]`, `{"a":"b"}`, `{}`} {
		for _, first := range kinds {
			for _, second := range kinds {
				action := domain.Action{Arguments: []byte(`{"a":` + value + `,"b":` + value + `,"unplaced":` + value + `}`), View: viewOf(
					domain.ViewField{Argument: "a", Label: "A", Kind: first},
					domain.ViewField{Argument: "b", Label: "B", Kind: second},
					domain.ViewField{Argument: "a", Label: "A again", Kind: second},
					domain.ViewField{Argument: "absent", Label: "Absent", Kind: first})}
				require.Equal(t, map[string]string{"a": value, "b": value, "unplaced": value}, shownValues(display.ContentOf(action)), "%q and %q", first, second)
			}
		}
	}
}

func TestFilesAndAReplyStandInOnlyForWhatTheyDescribe(t *testing.T) {
	t.Parallel()
	action := domain.Action{Tool: domain.ToolMailSend, Arguments: []byte(`{"attachments":["a.pdf"],"reply_to_id":"m1","cc":null,"bcc":[]}`),
		Attachments: []domain.Document{{Name: "a.pdf"}}, Reply: &domain.Reply{ID: "m1"}}
	assert.Empty(t, shownValues(display.ContentOf(action)))
	action.Attachments[0].Name, action.Reply.ID = "b.pdf", "m2"
	assert.Equal(t, map[string]string{"attachments": `["a.pdf"]`, "reply_to_id": `"m1"`}, shownValues(display.ContentOf(action)))
}

func TestAnActionIsNamedByItsViewAndAnErasedOneByNothingOfItsOwn(t *testing.T) {
	t.Parallel()
	note := viewOf(domain.ViewField{Argument: "name", Label: "Name", Kind: domain.FieldTitle})
	note.Words.Noun = "note"
	for _, each := range []struct {
		action       domain.Action
		name, erased string
	}{
		{domain.Action{Tool: domain.ToolMailSend, Arguments: []byte(`{"subject":"Lunch","body":"At one."}`), Recipients: []string{"ada@example.org"}},
			"“Lunch” to ada@example.org", "an erased mail"},
		{domain.Action{Tool: domain.ToolMemoryWrite, Arguments: []byte(`{"kind":"user","text":"Be brief."}`)}, "user memory “Be brief.”", "an erased memory"},
		{domain.Action{Tool: "note_add", View: note, Arguments: []byte(`{"name":"Lunch"}`)}, "note “Lunch”", "note_add"},
		{domain.Action{Tool: "refund", Arguments: []byte(`{"order":"A1","amount":5}`)}, "refund · amount: 5, order: A1", "refund"},
	} {
		assert.Equal(t, each.name, display.Action(each.action))
		kept := domain.Proposal{Terms: domain.Terms{Action: each.action}}.Redacted()
		assert.Nil(t, kept.View)
		assert.Equal(t, each.erased, display.Action(kept.Action))
	}
}

func TestAnEditChangesOnlyWhatWasTyped(t *testing.T) {
	t.Parallel()
	labelled := func(kind domain.FieldKind) domain.ViewField { return domain.ViewField{Label: "X", Kind: kind} }
	for name, each := range map[string]struct {
		field            domain.ViewField
		was, typed, want string
	}{
		"mixed line breaks left alone":   {was: `"a\r\nb\rc\n"`, typed: "a\nb\nc\n", want: `"a\r\nb\rc\n"`},
		"CRLF text stays CRLF":           {was: `"a\r\nb"`, typed: "a\nc\n", want: `"a\r\nc\r\n"`},
		"digits stay text":               {was: `"40"`, typed: "41", want: `"41"`},
		"a number stays a number":        {was: `40`, typed: "41.5", want: `41.5`},
		"text with no label is emptied":  {was: `"a"`, typed: "", want: `""`},
		"an absent field stays absent":   {labelled(domain.FieldBody), ``, "", ``},
		"an absent line becomes text":    {labelled(domain.FieldLine), ``, "12", `"12"`},
		"an emptied title is empty":      {labelled(domain.FieldTitle), `"a"`, "", `""`},
		"emptied addresses are left out": {labelled(domain.FieldAddresses), `["a@example.org"]`, " \n", ``},
		"addresses are split":            {labelled(domain.FieldAddresses), `null`, "a@example.org, b@example.org\n\nc@example.org", `["a@example.org","b@example.org","c@example.org"]`},
	} {
		field := display.Field{ViewField: each.field}
		if each.was != "" {
			field.Value = json.RawMessage(each.was)
		}
		got, err := field.Edited(each.typed)
		require.NoError(t, err, name)
		assert.Equal(t, each.want, string(got), name)
	}
	_, err := display.Field{ViewField: domain.ViewField{Argument: "amount"}, Value: json.RawMessage("40")}.Edited("forty")
	assert.Equal(t, "arguments.amount", domain.AsError(err).Field)
}

func TestReadingAnAttachmentNamesIt(t *testing.T) {
	t.Parallel()
	call := domain.CallRequest{Tool: domain.ToolMailRead, Arguments: []byte(`{"id": "m1", "attachment": "figures.csv"}`)}
	assert.Equal(t, "Reading figures.csv, attached to message m1", display.Call(call))
}

func TestAnActionsShortFormHasItsAddressesEvenWithNoTitle(t *testing.T) {
	t.Parallel()
	action := domain.Action{Tool: "invite", Arguments: []byte(`{"guests":["ada@example.org"]}`),
		View: &domain.View{Fields: []domain.ViewField{{Argument: "guests", Kind: domain.FieldAddresses}}}}
	assert.Contains(t, display.Action(action), "ada@example.org")
}
