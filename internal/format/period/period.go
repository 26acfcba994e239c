// Package period reads the dates and time zones that people type into a filter, such as "yesterday" or "31 Mar 2026".
// It refuses a date that could be read in two ways.
package period

import (
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // A container or a Windows machine may have no list of zones.

	"golang.org/x/text/unicode/norm"

	"github.com/countersign/countersign/domain"
)

// Zone reads the name of a time zone, or an offset. No name is UTC.
func Zone(typed string) (*time.Location, error) {
	name := strings.TrimSpace(typed)
	if at, err := time.Parse("-07:00", name); err == nil {
		_, offset := at.Zone()
		return time.FixedZone(name, offset), nil
	}
	for _, spelling := range []string{name, strings.ToUpper(name)} {
		// Local would be the server's, which the caller cannot know.
		if zone, err := time.LoadLocation(spelling); err == nil && zone != time.Local {
			return zone, nil
		}
	}
	return nil, domain.Invalidf("zone", "%q is not a time zone such as Europe/Paris, UTC or +05:30", domain.Excerpt(name, 60))
}

// Parse returns the time from the start of one date to the end of another, in the zone of now. Either can be empty.
func Parse(from, to string, now time.Time) (period domain.Period, err error) {
	if period.From, _, err = span("from", from, now); err != nil {
		return period, err
	}
	if _, period.Before, err = span("to", to, now); err != nil {
		return period, err
	}
	if !period.Before.IsZero() && !period.From.Before(period.Before) {
		return period, domain.Invalidf("to", "%q is before from, %q", to, from)
	}
	return period, nil
}

// A spelling names a stretch of so many months, or of a fixed length on the clock.
var spellings = []struct {
	layouts []string
	months  int
	length  time.Duration
}{
	{layouts: []string{"2006"}, months: 12},
	{layouts: []string{"2006-1", "2006/1", "Jan 2006", "January 2006"}, months: 1},
	{layouts: []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006"}, length: domain.Day},
	{layouts: []string{"2006-1-2 15:04", "2006-1-2T15:04", "2006-1-2T15:04Z07:00"}, length: time.Minute},
	{layouts: []string{"2006-1-2 15:04:05", "2006-1-2T15:04:05", "2006-1-2 15:04:05Z07:00", time.RFC3339}, length: time.Second},
}

var (
	ordinal   = regexp.MustCompile(`(\d)(ST|ND|RD|TH)\b`)
	dashes    = regexp.MustCompile(`\p{Pd}`)
	ambiguous = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d+$`)
)

func span(field, typed string, now time.Time) (start, end time.Time, err error) {
	text := dashes.ReplaceAllString(ordinal.ReplaceAllString(strings.ToUpper(norm.NFKC.String(typed)), "$1"), "-")
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " ")
	switch text {
	case "":
		return start, end, nil
	case "TODAY":
		text = now.Format(time.DateOnly)
	case "YESTERDAY":
		text = clockOf(now).AddDate(0, 0, -1).Format(time.DateOnly)
	}
	for _, spelling := range spellings {
		for _, layout := range spelling.layouts {
			at, err := time.Parse(layout, text)
			if err != nil || at.Year() < 1970 || at.Year() > 2999 {
				continue
			}
			zone, length := now.Location(), spelling.length
			if strings.HasSuffix(layout, "Z07:00") {
				at, zone = at.UTC(), time.UTC
			}
			if length == time.Second && strings.Contains(text, ".") {
				length = time.Microsecond
			}
			return instant(at, zone), instant(at.AddDate(0, spelling.months, 0).Add(length), zone), nil
		}
	}
	if typed = domain.Excerpt(typed, 60); ambiguous.MatchString(text) {
		return start, end, domain.Invalidf(field, "%q has the day first in some countries and the month in others; write it as 2026-03-31 or 31 Mar 2026", typed)
	}
	return start, end, domain.Invalidf(field, "%q is not a real date from 1970 to 2999, written as 2026-03-31, 31 Mar 2026, 2026-03, 2026-03-31 14:30, today or yesterday", typed)
}

// clockOf returns what a clock shows at a moment, as if it were UTC.
func clockOf(at time.Time) time.Time {
	_, offset := at.Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// instant returns when the zone's clocks show a time, or when they skip it, as some do midnight.
func instant(clock time.Time, zone *time.Location) time.Time {
	at := time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone)
	if clockOf(at).Before(clock) {
		_, at = at.ZoneBounds()
	}
	return at.UTC().Truncate(time.Microsecond)
}
