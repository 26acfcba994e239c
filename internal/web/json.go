package web

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// entry is one member of a JSON object or list.
type entry struct {
	name  string
	value json.RawMessage
}

// entries opens a JSON object or list, in its own order. It reports false for any other value.
func entries(value json.RawMessage) (members []entry, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	opening, _ := decoder.Token()
	if opening != json.Delim('{') && opening != json.Delim('[') {
		return nil, false
	}
	for decoder.More() {
		var member entry
		if opening == json.Delim('{') {
			name, _ := decoder.Token()
			member.name = fmt.Sprint(name)
		}
		if decoder.Decode(&member.value) != nil {
			return nil, false
		}
		members = append(members, member)
	}
	return members, true
}

// scalar returns a JSON string's text, or any other value as it is written.
func scalar(value json.RawMessage) string {
	var text *string
	if json.Unmarshal(value, &text) != nil || text == nil {
		return string(value)
	}
	return *text
}
