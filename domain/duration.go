package domain

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// MaxDuration is the longest life of a run, a proposal, a grant or a routine, and the longest retention.
const MaxDuration = 366 * Day

// Duration is a positive span of time, written as "90s", "24h", "7d" or "1d12h". It is also read from words, such as "2 hours".
type Duration time.Duration

// DurationSyntax describes a Duration, for error messages.
const DurationSyntax = `a duration such as "2 hours", "30 days" or "90s", above zero and at most 366 days`

// zeroUnits is the end of 5h0m0s or 90m0s.
var zeroUnits = regexp.MustCompile(`(h)0m0s$|(m)0s$`)

var (
	leadingDays = regexp.MustCompile(`^(\d{1,4})d(.*)$`)
	// spelledUnit is a number and its unit in words, with whatever joins it to the next, as in "1 day and 2 hours".
	spelledUnit = regexp.MustCompile(`(\d*\.?\d+|\ban?\b) *(second|sec|minute|min|hour|hr|day|week|w|month|year)s?\b,?(?: and\b)?`)
	// splitNumber is two numbers with no unit between them, which must not be read as one.
	splitNumber = regexp.MustCompile(`\d +\d`)
	// daysIn gives the length of the units that Go's syntax lacks.
	daysIn = map[string]float64{"day": 1, "week": 7, "w": 7, "month": 30, "year": 365}
)

// ParseDuration reads a span of any length or sign: in words, such as "30 days" or "1 hour 30 minutes", or in Go's syntax with
// days allowed in front. A month is 30 days, and a year 365.
func ParseDuration(text string) (time.Duration, error) {
	spelling := spelledUnit.ReplaceAllStringFunc(strings.ToLower(text), func(words string) string {
		parts := spelledUnit.FindStringSubmatch(words)
		number := 1.0
		if !strings.HasPrefix(parts[1], "a") {
			number, _ = strconv.ParseFloat(parts[1], 64) // One that is too large becomes infinite, and is refused below.
		}
		if days, long := daysIn[parts[2]]; long {
			return strconv.FormatFloat(number*days*24, 'f', -1, 64) + "h"
		}
		return strconv.FormatFloat(number, 'f', -1, 64) + parts[2][:1]
	})
	if !splitNumber.MatchString(spelling) {
		spelling = strings.ReplaceAll(spelling, " ", "")
	}
	if parts := leadingDays.FindStringSubmatch(spelling); parts != nil {
		days, _ := strconv.Atoi(parts[1]) // The pattern allows digits only.
		spelling = strconv.Itoa(days*24) + "h" + parts[2]
	}
	span, err := time.ParseDuration(spelling)
	if err != nil {
		return 0, fmt.Errorf(`%q is not a duration such as "45 seconds" or "2m"`, text)
	}
	return span, nil
}

// UnmarshalText reads what ParseDuration does, within the bounds of a Duration.
func (d *Duration) UnmarshalText(text []byte) error {
	span, err := ParseDuration(string(text))
	if err != nil || span <= 0 || span > MaxDuration {
		return fmt.Errorf("%q is not %s", text, DurationSyntax)
	}
	*d = Duration(span)
	return nil
}

// UnmarshalJSON fails with the one kind of error to which encoding/json adds the field's name.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text *string
	if err := json.Unmarshal(data, &text); err != nil || text == nil {
		return err
	}
	if d.UnmarshalText([]byte(*text)) != nil {
		return &json.UnmarshalTypeError{Value: Excerpt(string(data), 60), Type: reflect.TypeFor[Duration]()}
	}
	return nil
}

// MarshalText writes whole days as days.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	span := time.Duration(d)
	if span > 0 && span%Day == 0 {
		return strconv.Itoa(int(span/Day)) + "d"
	}
	return zeroUnits.ReplaceAllString(span.String(), "$1$2")
}

// After returns the time that is a span after now. It keeps to microseconds, so that it hashes the same once it has been stored.
func After(now time.Time, span Duration) time.Time {
	return now.Add(time.Duration(span)).Truncate(time.Microsecond)
}
