// Package calendar reads invitations and other iCalendar files as a person would want them told: what, who, where and
// when, in the reader's time zone.
package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"

	"github.com/countersign/countersign/internal/format/htmltext"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// maxSize is the size of a calendar file.
const maxSize = 16 << 20

var errDamaged = errors.New("it is not a whole iCalendar file")

// Event is one entry of a calendar.
type Event struct {
	// Facts is a heading in square brackets, and then a line for each fact.
	Facts string
	// Description is the organizer's own text. A mail often repeats it.
	Description string
}

func (e Event) String() string { return strings.TrimSpace(e.Facts + "\n\n" + e.Description) }

// Read returns a calendar's entries, with their times in a zone. Nil is UTC. Its error is safe to show.
func Read(source string, zone *time.Location) (events []Event, err error) {
	if len(source) > maxSize {
		return nil, fmt.Errorf("the calendar is larger than %d MiB, which is the limit", maxSize>>20)
	}
	// A file can hold several calendars, one after another.
	for one := range strings.SplitAfterSeq(plaintext.LF(source), "\nEND:VCALENDAR") {
		if one = strings.TrimSpace(one); one == "" {
			continue
		}
		parsed, err := ics.ParseCalendarWithOptions(strings.NewReader(one),
			ics.WithPropertyParser(parseLine), ics.WithUnknownPropertyHandler(ics.AcceptUnknownPropertyHandler))
		if err != nil {
			return nil, errDamaged
		}
		events = append(events, eventsOf(parsed, cmp.Or(zone, time.UTC))...)
	}
	if len(events) == 0 {
		return nil, errors.New("the calendar has no entries")
	}
	return events, nil
}

// entry is an event, a task or a part of a time zone's definition.
type entry []ics.IANAProperty

func (e entry) all(name string) (found []ics.IANAProperty) {
	for _, property := range e {
		if property.IANAToken == name {
			found = append(found, property)
		}
	}
	return found
}

// first has an empty value if the entry has no such property.
func (e entry) first(name string) ics.IANAProperty {
	if found := e.all(name); len(found) > 0 {
		return found[0]
	}
	return ics.IANAProperty{}
}

func parameter(property ics.IANAProperty, name string) string {
	return strings.Join(property.ICalParameters[name], ",")
}

func eventsOf(calendar *ics.Calendar, zone *time.Location) (events []Event) {
	method := ""
	for _, property := range calendar.CalendarProperties {
		if property.IANAToken == "METHOD" {
			method = strings.ToUpper(property.Value)
		}
	}
	clock := newClock(calendar, zone)
	for _, component := range calendar.Components {
		e := entry(component.UnknownPropertiesIANAProperties())
		clock.wholeDays = strings.EqualFold(e.first("X-MICROSOFT-CDO-ALLDAYEVENT").Value, "TRUE")
		switch component.(type) {
		case *ics.VTimezone:
		case *ics.VEvent:
			events = append(events, e.describe(e.heading(method), clock))
		case *ics.VTodo:
			events = append(events, e.describe("Task", clock))
		default:
			events = append(events, e.describe("Calendar entry that is no event", clock))
		}
	}
	return events
}

func (e entry) heading(method string) string {
	switch {
	case method == "CANCEL" || strings.EqualFold(e.first("STATUS").Value, "CANCELLED"):
		return "Cancelled event"
	case method == "REPLY":
		return "Answer to an invitation"
	case method == "COUNTER":
		return "Proposed change to an event"
	case method == "DECLINECOUNTER":
		return "Refusal of a proposed change to an event"
	case method == "REQUEST" && cmp.Or(e.first("SEQUENCE").Value, "0") != "0":
		return "Invitation, in a revised version"
	case method == "REQUEST":
		return "Invitation"
	default:
		return "Event"
	}
}

func (e entry) describe(heading string, clock *clock) Event {
	lines := []string{"[" + heading + "]"}
	add := func(label string, values ...string) {
		// A value stays on its line, so that it cannot pass for another fact.
		if value := strings.Join(strings.Fields(strings.Join(values, "; ")), " "); value != "" {
			lines = append(lines, label+": "+value)
		}
	}
	add("What", e.first("SUMMARY").Value)
	add("When", clock.span(e))
	add("Due", clock.list(e.all("DUE"))...)
	for _, occurrence := range e.all("RECURRENCE-ID") {
		label := "Applies only to the occurrence of"
		if strings.EqualFold(parameter(occurrence, "RANGE"), "THISANDFUTURE") {
			label = "Applies to all occurrences from"
		}
		add(label, clock.list([]ics.IANAProperty{occurrence})...)
	}
	start := e.first("DTSTART")
	for _, rule := range e.all("RRULE") {
		add("Repeats", clock.repeats(rule.Value, start))
	}
	add("Also on", clock.list(e.all("RDATE"))...)
	add("Except on", clock.list(e.all("EXDATE"))...)
	add("Where", e.first("LOCATION").Value)
	add("Link", cmp.Or(e.first("CONFERENCE").Value, e.first("X-GOOGLE-CONFERENCE").Value, e.first("X-MICROSOFT-SKYPETEAMSMEETINGURL").Value, e.first("URL").Value))
	add("Organizer", people(e.all("ORGANIZER"))...)
	add("Guests", people(e.all("ATTENDEE"))...)
	if status := strings.ToLower(e.first("STATUS").Value); status != "confirmed" && status != "cancelled" {
		add("Status", status)
	}
	add("Comment", e.first("COMMENT").Value)
	for _, file := range e.all("ATTACH") {
		if strings.HasPrefix(file.Value, "http") {
			add("Attachment", parameter(file, "FILENAME")+" ( "+file.Value+" )")
		} else {
			add("Attachment", cmp.Or(parameter(file, "FILENAME"), parameter(file, "X-FILENAME"), "a file")+" [It is not read here.]")
		}
	}
	for _, line := range e.all(strayLine) {
		add("Stray text", line.Value)
	}
	return Event{strings.Join(lines, "\n"), e.description()}
}

var markup = regexp.MustCompile(`(?i)<br ?/?>|</(a|b|div|i|li|p|span|u)>`)

// description reads the HTML that Google Calendar mixes with plain lines, and that Outlook has in a property of its own.
func (e entry) description() string {
	switch text := e.first("DESCRIPTION").Value; {
	case text == "" && e.first("X-ALT-DESC").Value != "":
		return htmltext.From(e.first("X-ALT-DESC").Value)
	case markup.MatchString(text):
		return htmltext.From(strings.ReplaceAll(text, "\n", "<br>"))
	default:
		return text
	}
}

var mailto = regexp.MustCompile(`(?i)^mailto:`)

func people(properties []ics.IANAProperty) (list []string) {
	for _, property := range properties {
		// Apple's calendars give an id as the value, and the address beside it.
		person := cmp.Or(parameter(property, "EMAIL"), mailto.ReplaceAllString(property.Value, ""))
		if name := parameter(property, "CN"); name != "" && name != person {
			person = name + " <" + person + ">"
		}
		if strings.EqualFold(parameter(property, "ROLE"), "OPT-PARTICIPANT") {
			person += " (optional)"
		}
		if answer := strings.ToLower(parameter(property, "PARTSTAT")); answer != "" && answer != "needs-action" {
			person += " (" + answer + ")"
		}
		list = append(list, person)
	}
	return list
}
