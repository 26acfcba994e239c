package domain

// Page is one page of a list. NextCursor is empty on the last.
type Page[T any] struct {
	Items      []T    `json:"items" nullable:"false"`
	NextCursor string `json:"next_cursor"`
}

// PageRequest asks for one page of a list.
type PageRequest struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" maxLength:"200" doc:"The next_cursor of the page before."`
}

// BadCursor reports a cursor that the list did not give out.
func BadCursor() error { return Invalidf("cursor", "is not a next_cursor of this list") }
